"""A comparison that has been read and checked, but not stored."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from judging import shell
from judging.errors import Action, JudgingError, Message, Option, unknown_name, with_query_texts
from judging.evaluation.diffset import Pair
from judging.evaluation.measures import MAX_CUTOFF, Measure, evaluate
from judging.evaluation.names import DIFF_ONLY_SUFFIX
from judging.evaluation.pictures import STORED, picture_of
from judging.evaluation.settings import Settings
from judging.inputs import several
from judging.inputs.fields import require_named_columns
from judging.inputs.indexes import index_warnings
from judging.inputs.naming import printable
from judging.inputs.run_folders import UNJUDGED_ANSWERS, MeasuredRun, holds_answers
from judging.inputs.runs import RunSet, load_runs
from judging.inputs.sources import CHUNK, Sources, path_of
from judging.state.workload import Workload
from storage import fingerprints
from storage.errors import InputError
from storage.formats.records import Document, Progress, Reading, ReadOptions, Run
from storage.formats.retrieval.documents import DOCUMENTS
from storage.formats.run_folders.layout import locate
from storage.formats.run_folders.manifests import RunManifest
from storage.workspace.repositories.provenance import DocumentsSource

USUAL_KEEP_DEPTH = 1_000
BIG_RUN_KEEP_DEPTH = 100
BIG_RUN_BYTES = 32 * 1024 * 1024
# How the caveats begin that only the files could tell again, and that adding a run therefore keeps.
LASTING_CAVEATS = ("The base qrels ", "The index ", "The engine ", "The tuning ")


class Measured(NamedTuple):
    """What a run's folder says."""

    settings: dict[str, Any]
    costs: dict[str, float]
    manifest: RunManifest | None = None


@dataclass(frozen=True, eq=False)
class Draft:
    sources: Sources
    runs: RunSet
    caveats: tuple[str, ...]
    # By role.
    measured: Mapping[str, Measured] = field(default_factory=dict)
    documents_source: DocumentsSource = field(default_factory=DocumentsSource)

    @property
    def readings(self) -> Mapping[str, Reading]:
        """How each input was understood, by role."""
        return self.runs.readings

    def name_of(self, role: str) -> str:
        reading = self.readings.get(role)
        names = {run.role: run.name for run in self.runs.runs}
        return names.get(role) or printable(reading.name if reading else "") or role

    def folder_of(self, role: str) -> str | None:
        """A run's folder, where the gate can find its costs."""
        path = path_of(self.sources.of(role))
        return str(path.absolute()) if path and path.is_dir() else None

    @cached_property
    def text_hashes(self) -> dict[Pair, str]:
        return {pair: document.text_hash for pair, document in self.runs.texts.items()}

    @cached_property
    def documents(self) -> dict[str, Document]:
        """By the hash of their text."""
        return {document.text_hash: document for document in self.runs.texts.values()}

    @cached_property
    def picture_hashes(self) -> set[str]:
        """Of the thumbnails that its pairs show."""
        images = {document.image for document in self.runs.texts.values()}
        return {image.removeprefix(STORED) for image in images if image.startswith(STORED)}

    @property
    def picture_hosts(self) -> tuple[str, ...]:
        found = (picture_of(image, ()) for image in {document.image for document in self.runs.texts.values()})
        return tuple(sorted({one.source for one in found if one and one.state == "blocked"}))

    @property
    def base_text_hashes(self) -> Mapping[Pair, str]:
        return self.runs.qrels.text_hashes if self.runs.qrels else {}

    @cached_property
    def grades_hash(self) -> str | None:
        return fingerprints.of_grades(self.runs.base) if self.runs.qrels else None

    @cached_property
    def judged_hashes(self) -> list[str]:
        return [run.lists.fingerprint(self.runs.depth, self.runs.own_query_ids) for run in self.runs.runs]

    @cached_property
    def identity(self) -> str:
        """Equal for two drafts of one comparison, whatever their texts and settings."""
        runs = self.runs
        # A chunk's judged id depends on its text.
        lists = list(runs.source_hashes) if runs.unit == CHUNK else self.judged_hashes
        return fingerprints.of_value([lists, list(runs.queries), self.grades_hash, runs.depth, runs.unit])

    def of_uploads(self, without_folders: Callable[[str], str]) -> "Draft":
        """With nothing that would be stored naming the temporary folders that its files were in."""
        caveats = map(without_folders, self.caveats)
        documents = structs.replace(self.documents_source, path=None, pictures=None)
        return replace(self, caveats=tuple(caveats), documents_source=documents)

    def with_warnings(self, workload: Workload) -> Workload:
        remarks = [with_query_texts(one, self.runs.queries) for one in self.runs.remarks]
        return replace(workload, warnings=tuple(dict.fromkeys([*remarks, *workload.warnings])))


def read(
    sources: Sources, depth: int, keep_depth: int | None, allow_other_run: bool, progress: Progress
) -> Draft:
    # numpy's integers cannot be stored as JSON.
    depth = Settings.at_depth(operator.index(depth)).depth
    draft = _load_every_run(several.with_folders_opened(sources), depth, keep_depth, progress)
    sources, runs = draft.sources, draft.runs
    if sources.baseline_run not in (None, runs.runs[0].name):
        raise unknown_name("run", sources.baseline_run or "", [run.name for run in runs.runs])
    options = sources.options_for("docs")
    require_named_columns(options, runs.readings.values())
    shared, pictures = path_of(sources.docs), path_of(sources.pictures)
    documents = DocumentsSource(
        path=str(shared.absolute()) if shared else None,
        pictures=str(pictures.absolute()) if pictures else None,
        encoding=options.encoding_of(shared or Path()),
    )
    return replace(
        draft,
        caveats=(*draft.caveats, *_about_diff_only_base(runs, allow_other_run)),
        documents_source=with_columns(documents, options),
    )


def options_under(options: ReadOptions, settings: Settings, weighted: bool | None) -> ReadOptions:
    """Grades may be spelled in the words of the scale, and weights that count must be sound."""
    return replace(
        options, grade_words={**settings.scale.words, **options.grade_words}, weights_needed=weighted
    )


def with_columns(documents: DocumentsSource, options: ReadOptions) -> DocumentsSource:
    columns = {role: name for role, name in options.columns.items() if role in DOCUMENTS.roles}
    return structs.replace(
        documents, columns=columns, text=tuple(options.text), show=tuple(options.show), image=options.image
    )


def _load_every_run(sources: Sources, depth: int, keep_depth: int | None, progress: Progress) -> Draft:
    """That a file holds several runs shows only once it is read."""
    if sources.candidate is None and not isinstance(sources.baseline, Run):
        sources = several.with_systems_of(sources, "baseline", depth, progress)
    if sources.candidate is None:
        raise JudgingError(
            "There is only one run. Give a second one, a folder of run folders, or a file that holds several.",
            code="one_run",
        )
    while True:
        sources = several.with_baseline_first(sources)
        try:
            return load(sources, depth, keep_depth, progress)
        except InputError as error:
            if error.code != "several_systems" or error.role not in sources.run_roles:
                raise
            sources = several.with_systems_of(sources, error.role, depth, progress)


def load(sources: Sources, depth: int, keep_depth: int | None, progress: Progress) -> Draft:
    """Each source must be one run."""
    if keep_depth is None:
        sizes = [_size(sources.of(role)) for role in sources.run_roles]
        big = max(sizes) > BIG_RUN_BYTES or sum(sizes) > 2 * BIG_RUN_BYTES
        keep_depth = BIG_RUN_KEEP_DEPTH if big else USUAL_KEEP_DEPTH
    if not 1 <= keep_depth <= MAX_CUTOFF:
        raise JudgingError(f"The depth to keep must be from 1 to {MAX_CUTOFF:,}, not {keep_depth:,}.")
    runs = load_runs(sources, depth=depth, keep_depth=operator.index(keep_depth), progress=progress)
    if runs.cut_at is not None and runs.cut_at < depth:
        raise JudgingError(
            f"A stored run keeps only {runs.cut_at} results a query, too few for a top {depth}. Give its file."
        )
    measured, remarks = _measured(sources, runs)
    manifests = {
        run.name: one.manifest for run in runs.runs if (one := measured.get(run.role)) and one.manifest
    }
    runs = replace(runs, remarks=(*runs.remarks, *remarks))
    return Draft(
        sources, runs, (*runs.caveats, *index_warnings(manifests), *_about_answers(sources)), measured
    )


def _about_answers(sources: Sources) -> list[str]:
    folders = [path_of(sources.of(role)) for role in sources.run_roles]
    if not all(map(holds_answers, folders)):
        return []
    two = (shell.command_line([str(folder)]) for folder in folders[:2])
    return [
        Message(UNJUDGED_ANSWERS, " To vote on them, use ", Action("compare", (*two, Option("answers"))), ".")
    ]


def _size(source: object) -> int:
    path = path_of(source)
    return locate(path).run.stat().st_size if path else 0


def _measured(sources: Sources, runs: RunSet) -> tuple[dict[str, Measured], list[str]]:
    """No score depends on a folder's manifest or costs, so a fault in them is only remarked on."""
    measured = {}
    remarks: list[str] = []
    for run in runs.runs:
        if run.stored and run.stored.record:
            measured[run.role] = Measured(run.stored.record.settings, run.stored.record.costs)
        elif (path := path_of(sources.of(run.role))) and path.is_dir():
            try:
                folder = MeasuredRun.open(path, sources.options_for(run.role))
                measured[run.role] = Measured(dict(folder.manifest.settings), {}, folder.manifest)
                measured[run.role].costs.update(folder.cost_summary(runs.queries))
            except (InputError, JudgingError) as error:
                lost = "costs" if run.role in measured else "settings and costs"
                remarks.append(Message(f"The {lost} of {run.name} are left out. ", error.message))
    return measured, remarks


def _about_diff_only_base(runs: RunSet, allowed: bool) -> list[str]:
    manifest = runs.base_manifest
    if manifest is None and runs.qrels and runs.qrels.reading.name.lower().endswith(DIFF_ONLY_SUFFIX):
        return [
            f"The base qrels {runs.qrels.reading.name} are named as diff-only, but have no manifest beside "
            "them. They favour the runs that they were made for, which may not be these."
        ]
    if manifest is None or not manifest.diff_only or runs.made_for(manifest):
        return []
    problem = (
        f"The base qrels {manifest.version} are diff-only, made for {manifest.run_names}. "
        "They favour what those runs found."
    )
    if not allowed:
        raise JudgingError(
            Message(
                f"{problem} Give the main qrels and take the grades over with ",
                Option("reuse"),
                ", make a main version with ",
                Action("promote"),
                ", or use them anyway with ",
                Option("allow_other_run"),
                ".",
            ),
            code="other_run",
        )
    judged, query_ids = Measure("judged", runs.depth), list(runs.queries)
    first, *others = (
        (evaluate(query_ids, run.lists, runs.base, [judged])[judged].mean(), run.label) for run in runs.runs
    )
    rest = " and ".join(f"{share:.0%} of {label}'s" for share, label in others)
    return [f"{problem} They judge {first[0]:.0%} of {first[1]}'s top results and {rest}."]
