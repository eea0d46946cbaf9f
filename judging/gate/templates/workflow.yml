name: Search quality
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: diffset-${{ github.ref }}
  cancel-in-progress: true
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The branch itself, as on a laptop, and the history that holds its merge base.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "@{python}"
      - name: Install the project and Diffset
        working-directory: @{folder}
        run: @{install}
      - name: Check the gate
        working-directory: @{folder}
        env:
          BASE: origin/${{ github.base_ref }}
        run: @{check}
      - name: Keep one comment up to date
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cd "$RUNNER_TEMP"
          [ -s gate.md ] || echo "### The gate could not be checked. See the job's log." > gate.md
          cat gate.md >> "$GITHUB_STEP_SUMMARY"
          printf '\n<!-- diffset gate -->\n' >> gate.md
          ours='.[] | select(.user.type == "Bot" and (.body | contains("<!-- diffset gate -->"))) | .id'
          id=$(gh api "$ISSUES/$NUMBER/comments" --paginate --jq "$ours" | sed -n 1p)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/$id" --field body=@@gate.md
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --field body=@@gate.md
          fi || echo "No comment was written. A fork's pull request may not write one, so see the job's summary."
