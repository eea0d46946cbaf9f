"""What the pages point to is there: files, headings, options and benchmarks."""

import re
from pathlib import Path

from judging.cli.reference import reference

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL, *ROOT.glob("sample_data/**/README.md")]
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]+")


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def links_of(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose_of(page)):
        yield (page.parent / file if file else page).resolve(), anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    assert not [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in MANUAL} <= {target for target, _ in links_of(ROOT / "README.md")}


def test_every_option_and_benchmark_that_a_page_names_exists():
    known = {*FLAG.findall(reference()), "--server"}  # Streamlit's --server.address
    of_benchmarks = {flag for file in ROOT.glob("benchmarks/*.py") for flag in FLAG.findall(file.read_text())}
    missing = []
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        scripts = re.findall(r"benchmarks/\w+\.py", text)
        missing += [(page.name, script) for script in scripts if not (ROOT / script).exists()]
        flags = known | of_benchmarks if scripts else known
        missing += [(page.name, flag) for flag in FLAG.findall(prose_of(page)) if flag not in flags]
    assert not missing
