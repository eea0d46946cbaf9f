"""Two of Diffset's packages have ordinary names, which a user's own modules may have too."""

import sys
from importlib.util import find_spec
from pathlib import Path

_INSTALLED_IN = Path(__file__).resolve().parents[1]


def refuse_shadowed_packages() -> None:
    for name in ("judging", "storage"):
        if name in sys.modules:
            found = getattr(sys.modules[name], "__file__", None)
        else:
            found = getattr(find_spec(name), "origin", None)
        if found and Path(found).resolve().parent != _INSTALLED_IN / name:
            raise ImportError(
                f"Diffset has a package named {name!r}, but Python finds {found} under that name first. "
                "Rename that module or move it into a package of yours, or start Python in another folder.",
                name=name,
                path=found,
            )
