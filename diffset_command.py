"""Starts the `diffset` command.

It lies outside the packages, because it has to run before Python looks for them: a user's own `storage.py` or
`judging.py` on the path would be found first.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

# Python's own status for a crash is 1, which CI would read as "blocked".
_FAILED = 2


def import_ours() -> None:
    for name in ("storage", "judging", "sample_data"):
        spec = PathFinder.find_spec(name, [str(Path(__file__).parent)])
        if spec is None or spec.loader is None:
            raise ImportError(f"its package {name!r} is missing")
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


def main() -> None:
    try:
        import_ours()
        from judging.cli.main import main as run
    except Exception as error:
        print(
            f"Error: Diffset cannot start: {error}. Install it again, or check PYTHONPATH for a module "
            "that hides one of Python's.",
            file=sys.stderr,
        )
        sys.exit(_FAILED)
    run(prog_name="diffset")


if __name__ == "__main__":
    main()
