"""The calls of `workbench.comparisons`. Those that read files import the readers, which a list has no use for."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judging.comparisons import history, stored
from judging.comparisons.history import ListedComparison, Summary
from judging.errors import JudgingError, Message, Option
from judging.evaluation.names import checked_name
from judging.evaluation.pictures import Picture
from judging.evaluation.settings import IDS, Settings
from judging.inputs.sources import Given, Sources, Stored
from judging.state.comparison import State, load_state, snapshot
from judging.state.log import find_record, open_log
from judging.state.offers import offer_for
from judging.state.workload import Workload, workload_of
from storage.formats.records import DEFAULT_OPTIONS, Progress, QuerySet, ReadOptions, no_progress
from storage.workspace.folder import Workspace
from storage.workspace.repositories import comparisons, removal, summaries
from storage.workspace.repositories.comparisons import ComparisonRecord

if TYPE_CHECKING:
    from judging.comparisons.drafts import Draft

NOTHING_REUSED = Message(
    "No earlier grade fits. Reuse needs the same query text and description, document text and scale, "
    "so give both comparisons the same ",
    Option("queries"),
    " and ",
    Option("docs"),
    ".",
)


def with_offer(workspace: Workspace, state: State) -> Workload:
    """The workload, with the number of queued pairs that reuse would spare."""
    offer = offer_for(workspace, state)
    return replace(workload_of(state), reusable=offer.pairs, reusable_by_id=offer.by_id)


class Comparisons:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def create(
        self,
        baseline: Given,
        candidate: "Given | None" = None,
        *more: Given,
        name: str | None = None,
        run_names: Sequence[str] = (),
        baseline_run: str | None = None,
        qrels: "Given | None" = None,
        queries: "Given | None" = None,
        docs: "Given | None" = None,
        baseline_docs: "Given | None" = None,
        candidate_docs: "Given | None" = None,
        pictures: str | Path | None = None,
        parent_separator: str | None = None,
        unit: str | None = None,
        depth: int = 10,
        keep_depth: int | None = None,
        version: str | None = None,
        reuse: bool = False,
        allow_other_run: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        progress: Progress = no_progress,
        **settings: Any,
    ) -> Workload:
        """Each input is a path, a DataFrame, a dict, or the name of a stored one.

        There may be up to twenty runs. A folder of run folders, or a file of several systems, stands for its runs.

        Repeating a comparison keeps its grades, and takes up new settings and texts. Unless `pool="off"`, other
        comparisons' grades for the same texts count in it. `reuse=True` also lets ids stand in for missing texts.
        """
        from judging.comparisons import drafts, saving

        # Checked first, so that a slip in a setting or a name costs no reading.
        chosen = Settings.at_depth(depth).changed(settings)
        saving.check_names(name, version)
        if name and settings.get("scale") is None and self._workspace.exists():
            # A repeat keeps its scale, and so the labels that its base qrels may use.
            with suppress(JudgingError):
                chosen = self.settings(name)
        options = drafts.options_under(options, chosen, settings.get("weighted"))
        sources = Sources(
            baseline, candidate, qrels, queries, docs, baseline_docs, candidate_docs,
            parent_separator=parent_separator, unit=unit, options=options,
            more=more, names=tuple(run_names), baseline_run=baseline_run, pictures=pictures,
        )  # fmt: skip
        draft = self.read(
            sources, depth=depth, keep_depth=keep_depth, allow_other_run=allow_other_run, progress=progress
        )
        progress("Storing the comparison", None)
        return self.save(draft, name=name, version=version, reuse=reuse, **settings)

    def read(
        self,
        sources: Sources,
        *,
        depth: int = 10,
        keep_depth: int | None = None,
        allow_other_run: bool = False,
        progress: Progress = no_progress,
    ) -> "Draft":
        """Reads and checks the inputs. Nothing is stored until `save`."""
        from judging.comparisons import drafts

        sources = stored.resolve(self._workspace, sources)
        return drafts.read(sources, depth, keep_depth, allow_other_run, progress)

    def preview(
        self,
        draft: "Draft",
        *,
        name: str | None = None,
        version: str | None = None,
        **settings: Any,
    ) -> Workload:
        """The workload that `save` would give."""
        from judging.comparisons import saving

        state = saving.foresee(self._workspace, draft, name, version, settings)
        return draft.with_warnings(with_offer(self._workspace, state))

    def save(
        self,
        draft: "Draft",
        *,
        name: str | None = None,
        version: str | None = None,
        reuse: bool = False,
        **settings: Any,
    ) -> Workload:
        from judging.comparisons import saving

        if reuse:
            settings["pool"] = IDS
        warnings: list[str] = []
        state = saving.save(self._workspace, draft, name, version, settings, warnings.extend)
        workload = with_offer(self._workspace, state)
        if reuse and workload.queued and not workload.reused:
            warnings.append(NOTHING_REUSED)
        return draft.with_warnings(replace(workload, warnings=(*workload.warnings, *warnings)))

    def add(
        self,
        name: str,
        *runs: Given,
        run_names: Sequence[str] = (),
        queries: "Given | None" = None,
        docs: "Given | None" = None,
        candidate_docs: "Given | None" = None,
        pictures: str | Path | None = None,
        keep_grades: bool = False,
        options: ReadOptions = DEFAULT_OPTIONS,
        options_by_kind: Mapping[str, ReadOptions] | None = None,
        progress: Progress = no_progress,
        confirm: Callable[[str], None] | None = None,
    ) -> Workload:
        """Brings in runs, queries or texts, and keeps every grade that still holds.

        `docs` replaces only the texts that it has, and `keep_grades` says that their meaning is the same. A run with
        the name of one that is there brings its results for further queries. `options_by_kind` is for runs, queries
        or docs that are to be read otherwise than the rest. `confirm` is told first of the grades that would stop
        counting, and may raise.
        """
        from judging.comparisons import adding

        state = load_state(self._workspace, name)
        state.contents.require_rankings()
        more = adding.Additions(
            runs,
            tuple(run_names),
            queries,
            docs,
            candidate_docs,
            pictures,
            keep_grades,
            options,
            options_by_kind,
        )
        draft = adding.with_additions(self._workspace, state, more, progress)
        progress("Storing the comparison", None)
        return self._updated(state, draft, keep_grades, confirm)

    def drop(self, name: str, run: str, *more: str, confirm: Callable[[str], None] | None = None) -> Workload:
        """Takes candidates out. Their grades stay in the log, and count again if they are added back."""
        from judging.comparisons import adding

        state = load_state(self._workspace, name)
        state.contents.require_rankings()
        return self._updated(state, adding.without_runs(state, [run, *more]), False, confirm)

    def _updated(
        self, state: State, draft: "Draft", keep_grades: bool, confirm: Callable[[str], None] | None
    ) -> Workload:
        from judging.comparisons import updating

        if confirm and (lapsing := updating.about_lapsing(state, draft, keep_grades)):
            confirm(lapsing)
        warnings = updating.update(self._workspace, state, draft, keep_grades=keep_grades)
        workload = self.workload(state.record.name)
        return draft.with_warnings(replace(workload, warnings=(*workload.warnings, *warnings)))

    def thumbnails(self, name: str, pictures: Sequence[Picture | None]) -> dict[str, str]:
        """The stored ones among these pictures of a comparison, as data URLs by hash."""
        if not any(pictures):
            return {}
        with open_log(self._workspace, name) as log:
            contents = log.contents
        return contents.thumbnails(pictures)

    def workload(self, name: str, *, offer_reuse: bool = True) -> Workload:
        """Counting the reusable pairs takes a look into the pool."""
        state = load_state(self._workspace, name)
        return with_offer(self._workspace, state) if offer_reuse else workload_of(state)

    def reuse(self, name: str) -> Workload:
        """From now on, other comparisons' grades for the same query and text count here too.

        Where a text is missing, its id stands in. `configure(name, pool="texts")` goes by texts alone.
        """
        workload = self.configure(name, pool=IDS)
        if workload.reused or not workload.queued:
            return workload
        return replace(workload, warnings=(*workload.warnings, NOTHING_REUSED))

    def settings(self, name: str) -> Settings:
        with open_log(self._workspace, name) as log:
            return log.settings

    def configure(self, name: str, **settings: Any) -> Workload:
        """Every grade stays, whatever changes."""
        from judging.comparisons import saving

        with open_log(self._workspace, name) as log:
            changed = saving.changed_settings(snapshot(log), settings)
            comparisons.update(log.connection, log.record._replace(settings=changed.to_json()))
        return self.workload(name)

    def archive(self, name: str, archived: bool = True) -> None:
        """Hides a comparison from lists. It keeps its grades, and still opens by name."""
        with open_log(self._workspace, name) as log:
            comparisons.update(log.connection, log.record._replace(archived=archived))

    def rename(self, name: str, new_name: str) -> str:
        """Its grades and its version's name stay. Labellers' links name it, so they need new ones."""
        new_name = checked_name("comparison", new_name)
        self._workspace.require()
        with self._workspace.database.transaction() as connection:
            record = find_record(connection, name)
            for other in comparisons.newest_first(connection):
                if other.uid != record.uid and new_name in (other.name, other.version):
                    kind = "comparison" if new_name == other.name else "version"
                    raise JudgingError(f"A {kind} named {new_name!r} exists. Choose another name.")
            removal.rename_comparison(connection, record.uid, record.name, new_name)
        return new_name

    def stored_inputs(self) -> dict[str, tuple[str, ...]]:
        """The names that `Stored` takes, newest first, under run, queries, qrels and docs."""
        return stored.names(self._workspace)

    def stored_queries(self, name: str) -> QuerySet:
        """A stored query set, to capture new runs with."""
        found: QuerySet = stored.resolve(self._workspace, Sources({}, {}, queries=Stored(name))).of("queries")
        return found

    def history(
        self,
        search: str = "",
        *,
        include_archived: bool = False,
        limit: int | None = None,
        with_offers: bool = False,
    ) -> tuple[ListedComparison, ...]:
        """Newest first, each with its answer and workload as they stand now.

        `search` keeps those that have all of its words in a name, the answer, the date or a differing setting.
        """
        return history.entries(self._workspace, self._records(include_archived), search, limit, with_offers)

    def revision(self) -> str:
        """Changes with any comparison or grade, so it serves as a key to cache by."""
        if not self._workspace.exists():
            return ""
        with self._workspace.database.transaction() as connection:
            return summaries.of_workspace(connection)

    def _records(self, include_archived: bool) -> Sequence[ComparisonRecord]:
        if not self._workspace.exists():
            return ()
        with self._workspace.database.transaction() as connection:
            records = comparisons.newest_first(connection)
        return [record for record in records if include_archived or not record.archived]

    def list(self, *, include_archived: bool = False) -> tuple[Summary, ...]:
        """Newest first."""
        return tuple(map(Summary.of, self._records(include_archived)))
