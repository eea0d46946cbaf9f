"""Did the search change help? Grade only where the runs differ, and get a verdict.

    comparison = diffset.compare("old.trec", "new.trec", queries="queries.tsv", docs="docs.jsonl")
    queue = comparison.queue(limit=20)
    comparison.grade(queue.assign(grade=...), labeller="me")
    comparison.report()

Bad input raises one of `diffset.ERRORS`, and changes nothing. `diffset.Workbench` offers everything else that the
commands and pages can do.
"""

from importlib.metadata import version

from diffset import shadowing

shadowing.refuse_shadowed_packages()

from diffset.comparison import Comparison, compare, open  # noqa: E402
from diffset.scoring import score  # noqa: E402
from diffset.tuning import tune  # noqa: E402
from judging import ERRORS, ReadOptions, Workbench  # noqa: E402

__version__ = version("diffset")
__all__ = [
    "ERRORS",
    "Comparison",
    "ReadOptions",
    "Workbench",
    "__version__",
    "compare",
    "open",
    "score",
    "tune",
]
