"""Times one labeller in Chromium: from a key to the next pair painted, and to the grade confirmed as saved.

It grades a small comparison whose answer is known, so that the page says "You may stop here" and the server checks that
after every grade. Then it grades one large comparison twice: with no grades stored, and with --stored.
The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

import grading_rig as rig

SMALL_QUERIES = 50
ENOUGH_TO_STOP = 600
# Two timings of the same case differ by about this much.
NOISE = 1.25


async def time_grading(queries, stored, arguments):
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder)
        rig.create(workspace, queries, stored)
        with rig.serving(workspace) as (url, _):
            async with rig.chromium() as browser:
                page = await rig.open_tab(browser, url, "labeller")
                presses = await rig.grade(page, arguments.keys, arguments.every, delay=1)
        counts = rig.audit(workspace, {"labeller": presses})
    timed = {what: rig.spread(presses, what) for what in ("next", "saved")}
    cells = "".join(f"{median:10.1f} /{p95:6.1f}" for median, p95 in timed.values())
    banner = sum(press["banner"] for press in presses) / len(presses)
    print(
        f"{queries * rig.PAIRS_PER_QUERY:>9,}{stored:>9,}{cells}{counts['saved']:>8}{banner:>8.0%}",
        flush=True,
    )
    return {
        **timed,
        "banner": banner,
        "exact": counts["lost"] == counts["doubled"] == counts["misplaced"] == 0,
    }


async def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--keys", type=int, default=200, help="grades to give in each case, at most 400")
    parser.add_argument("--every", type=float, default=0.25, help="seconds between keys")
    parser.add_argument("--stored", type=int, default=200_000, help="grades stored in the last case")
    arguments = parser.parse_args()

    print(
        f"Median / p95 in ms.\n{'Pairs':>9}{'Stored':>9}{'Next pair':>18}{'Saved':>18}{'Grades':>8}{'Banner':>8}"
    )
    large = arguments.stored // rig.PAIRS_PER_QUERY + SMALL_QUERIES
    cases = [(SMALL_QUERIES, ENOUGH_TO_STOP), (large, 0), (large, arguments.stored)]
    small, empty, full = timed = [await time_grading(*case, arguments) for case in cases]
    ratio = full["saved"][0] / empty["saved"][0]
    return rig.verdict(
        {
            "the next pair within 16 ms (median)": all(case["next"][0] <= 16 for case in timed),
            "saved within 50 ms (p95) with the banner showing": small["saved"][1] <= 50
            and small["banner"] > 0.9,
            "saved within 100 ms (p95)": all(case["saved"][1] <= 100 for case in timed),
            f"with {arguments.stored:,} stored, the median save takes {ratio:.2f} times as long "
            f"(target: 1, with {NOISE} allowed for noise)": ratio <= NOISE,
            "no grade lost, doubled or misplaced": all(case["exact"] for case in timed),
        }
    )


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
