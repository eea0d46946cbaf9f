"""The Python API: opens a workspace, and exposes each workflow as an attribute."""

import os
from collections.abc import Callable
from functools import cached_property, wraps
from inspect import isfunction
from typing import TYPE_CHECKING, Any, Self, TypeVar

from judging.scoring import score
from judging.state.log import WorkspaceInUse

if TYPE_CHECKING:
    from judging.answers.api import Answers
    from judging.capture import Baselines
    from judging.comparisons import Comparisons
    from judging.embeddings import Embeddings
    from judging.gate import Gates
    from judging.interleaving.api import Interleaving
    from judging.judgments.bundles import Bundles
    from judging.judgments.labelling import Labelling
    from judging.judgments.pregrading import Pregrading
    from judging.judgments.review import Review
    from judging.judgments.versions import Versions
    from judging.queries import Queries
    from judging.removal import Removal
    from judging.reports import Reports
    from judging.tuning import Tuning
    from judging.upkeep import Upkeep

_Workflow = TypeVar("_Workflow")


class Workbench:
    """The workspace is `path`, else $DIFFSET_WORKSPACE, else ./diffset-workspace. It is created on first use.

    One workbench can serve many threads, and many processes can share one workspace.
    """

    score = staticmethod(score)

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.workspace = WorkspaceInUse(path)

    # Each is imported on first use, so that a command loads only what it needs.

    @cached_property
    def comparisons(self) -> "Comparisons":
        from judging.comparisons import Comparisons

        return self._steadied(Comparisons(self.workspace))

    @cached_property
    def labelling(self) -> "Labelling":
        from judging.judgments.labelling import Labelling

        return self._steadied(Labelling(self.workspace))

    @cached_property
    def reports(self) -> "Reports":
        from judging.reports import Reports

        return self._steadied(Reports(self.workspace))

    @cached_property
    def versions(self) -> "Versions":
        from judging.judgments.versions import Versions

        return self._steadied(Versions(self.workspace))

    @cached_property
    def answers(self) -> "Answers":
        from judging.answers.api import Answers

        return Answers(self.workspace)

    @cached_property
    def gates(self) -> "Gates":
        from judging.gate import Gates

        return self._steadied(Gates(self.workspace))

    @cached_property
    def baselines(self) -> "Baselines":
        from judging.capture import Baselines

        return Baselines()

    @cached_property
    def queries(self) -> "Queries":
        from judging.queries import Queries

        return Queries(self.workspace)

    @cached_property
    def interleaving(self) -> "Interleaving":
        from judging.interleaving.api import Interleaving

        return Interleaving()

    @cached_property
    def tuning(self) -> "Tuning":
        from judging.tuning import Tuning

        return self._steadied(Tuning(self.workspace))

    @cached_property
    def embeddings(self) -> "Embeddings":
        from judging.embeddings import Embeddings

        return Embeddings()

    @cached_property
    def pregrading(self) -> "Pregrading":
        from judging.judgments.pregrading import Pregrading

        return self._steadied(Pregrading(self.workspace))

    @cached_property
    def review(self) -> "Review":
        from judging.judgments.review import Review

        return self._steadied(Review(self.workspace))

    @cached_property
    def bundles(self) -> "Bundles":
        from judging.judgments.bundles import Bundles

        return self._steadied(Bundles(self.workspace))

    @cached_property
    def upkeep(self) -> "Upkeep":
        from judging.upkeep import Upkeep

        return self._steadied(Upkeep(self.workspace))

    @cached_property
    def removal(self) -> "Removal":
        from judging.removal import Removal

        return self._steadied(Removal(self.workspace))

    def _steadied(self, workflow: _Workflow) -> _Workflow:
        """Lets each of its calls outlast an erasure by another process."""
        workspace = self.workspace

        def steady(call: Callable[..., Any]) -> Callable[..., Any]:
            return wraps(call)(lambda *args, **kwargs: workspace.rereading(lambda: call(*args, **kwargs)))

        for name in dir(type(workflow)):
            if not name.startswith("_") and isfunction(getattr(type(workflow), name)):
                setattr(workflow, name, steady(getattr(workflow, name)))
        return workflow

    def close(self) -> None:
        if "labelling" in vars(self):
            self.labelling.finish()
        self.workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
