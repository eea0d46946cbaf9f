"""Run folders for git revisions and the working tree, all on today's queries and corpus and on this machine."""

import re
import shutil
import sys
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from types import NoneType

from judging.capture.configurations import require_one_source
from judging.capture.revision_process import code_in_corpus, files_opened, files_read
from judging.capture.revisions import Search, Tree, checked_out, machine_files
from judging.capture.summary import corpus_snapshot_of
from judging.errors import JudgingError, Message, Option, some
from judging.gate.config import GateConfig, corpus_of_revision, settings_of_revision
from judging.gate.labelled_runs import main_qrels
from judging.gate.results import GateResult
from judging.gate.setting_up import keep_out_of_git
from judging.gate.timing import Timing, results_of, time_in_turns
from judging.inputs.sources import Sources
from storage import fingerprints
from storage.errors import InputError
from storage.formats.records import Progress, ReadOptions
from storage.formats.retrieval.documents import read_documents
from storage.formats.retrieval.queries import read_queries
from storage.formats.retrieval.runs import read_run
from storage.formats.run_folders.layout import locate
from storage.formats.run_folders.manifests import read_run_manifest
from storage.git import Repository
from storage.workspace.folder import Workspace

WORKING_TREE = "working-tree"
# A retriever may read things that nothing here can see change, so no capture is trusted for long.
_KEPT_SECONDS = 24 * 3600
# What Python and git make for themselves, and what a checkout is given.
_NO_DATA = re.compile(r"\.pyc?$|\.(egg|dist)-info/|^\.git/|(^|/)\.env[^/]*$")
_BUILD_IT = "A checkout holds committed files only, so build any index or copy other files with "


@dataclass
class Captures:
    workspace: Workspace
    config: GateConfig
    search: Search
    options: ReadOptions
    progress: Progress
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_one_source(self.search.retriever, self.search.engine)
        self.repository = Repository.around(Path.cwd())
        self.options = replace(self.options, weights_needed=self.config.weighted)
        self.queries = read_queries(self.config.queries, self.options)
        corpus = self.config.corpus
        for file in (self.config.path, *([Path(self.search.engine)] if self.search.engine else ())):
            if corpus and file.resolve().is_relative_to(corpus.resolve()):
                raise code_in_corpus(file)
        self._snapshot = corpus_snapshot_of(corpus, None)
        self._qrels = main_qrels(self.config.qrels, self.options)
        keep_out_of_git(self.workspace)
        self._shelf = self.workspace.captures
        for folder in self._shelf.glob("[0-9a-f]" * fingerprints.HASH_LENGTH):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(folder)

    def against(self, commit: str) -> tuple[Path, Path, Timing | None]:
        """The folders of a commit and of the working tree, and their timing if a rule is about it."""
        here = Tree(self.repository, self.repository.root, corpus=self.config.corpus)
        timing = None
        if not any(metric.column == "latency_ms" for metric in self.config.metrics):
            # The working tree goes last, so that whatever `prepare` leaves behind is its own.
            base, candidate = self.of_commit(commit), self._capture(here)
            if _snapshot(base) != _snapshot(candidate) and self._place_of(commit) == base:
                shutil.rmtree(base)
                base = self.of_commit(commit)
        else:
            base, candidate, timing = self._timed(commit, here)
            self.warnings += timing.warnings
        self._require_one_corpus([base, candidate])
        if not self.search.prepare and (self.config.voted_rules or results_of(base) != results_of(candidate)):
            self._require_same_means(commit, base, candidate)
        return base, candidate, timing

    def _require_same_means(self, commit: str, base: Path, candidate: Path) -> None:
        """A base that makes do without an index or a model would flatter any change."""
        held = {
            str(part) for name in self.repository.files() for part in (name, *PurePosixPath(name).parents)
        }

        def ignored(names: Iterable[str]) -> set[str]:
            ways = (
                (*map(str, PurePosixPath(name).parents[::-1]), name) for name in names if name not in held
            )
            return {next(part for part in way if part not in held) for way in ways}

        read = (name for name in files_read(candidate) if not _NO_DATA.search(name))
        lacking = ignored(read) - ignored(files_opened(base))
        if lacking := {name for name in lacking if self.repository.ignores(self.repository.root / name)}:
            raise JudgingError(
                Message(
                    f"The working tree's search read {some(sorted(lacking))}, which git ignores, and revision "
                    f"{commit[:7]} ran without. {_BUILD_IT}",
                    Option("prepare", "COMMAND"),
                    ". If that revision needs no such file, give ",
                    Option("prepare", "true"),
                    ".",
                )
            )

    def _timed(self, commit: str, here: Tree) -> tuple[Path, Path, Timing]:
        """Times from different moments cannot be compared, so the base is kept only while neither side changes."""
        place = self._shelf / fingerprints.of_value([self._place_of(commit).name, self._changes(commit)])
        if self.search.retriever and (timing := Timing.kept_in(place)):
            candidate = self._capture(here)
            if results_of(candidate) == timing.results and _snapshot(candidate) == _snapshot(place):
                timing.write_best(1, candidate)
                return place, candidate, timing
        shutil.rmtree(place, ignore_errors=True)
        blocks = partial(Timing.blocks, rules=self.config.rules(), queries=self.queries.queries)
        with self._checked_out(commit) as there:
            base, candidate = self._capture(there), self._capture(here)
            timing = time_in_turns(
                [base, candidate],
                lambda side: self._capture((there, here)[side], again=True),
                blocks,
                may_share_an_index=self.search.prepare is not None,
            )
        # A block is measured afresh, in case the machine was busy throughout.
        if not blocks(timing):
            timing.keep_in(base)
            with suppress(OSError):
                base = base.rename(place)
        return base, candidate, timing

    def _changes(self, commit: str) -> dict[str, str]:
        """The hashes of the working tree's modules and changed files, but for those that grading writes."""
        root = self.repository.root
        names = {
            *self.repository.changed_since(commit),
            *(one for one in self.repository.files() if one.endswith(".py")),
        }
        written = (self.config.labels.resolve(), root / ".gitattributes")
        files = {name: root / name for name in names if root / name not in written}
        return {name: fingerprints.of_file(file) if file.is_file() else "" for name, file in files.items()}

    def of_commits(self, revisions: Sequence[str]) -> list[Path]:
        commits = [self.repository.commit(revision) for revision in revisions]
        folders = [self.of_commit(commit) for commit in commits]
        self._require_one_corpus(folders)
        return folders

    def _require_one_corpus(self, folders: Sequence[Path]) -> None:
        if len(snapshots := {snapshot for folder in folders if (snapshot := _snapshot(folder))}) > 1:
            raise JudgingError(
                f"The revisions saw different corpora ({some(sorted(snapshots))}), and a delta would mix that up "
                f"with the change itself. Name today's under `corpus:` in {self.config.path}."
            )

    def of_commit(self, commit: str) -> Path:
        """Captured once a day. An engine is always asked, since its index lives a life of its own."""
        place = self._place_of(commit)
        if place.exists() and self.search.retriever:
            return place
        with self._checked_out(commit) as tree:
            folder = self._capture(tree)
        with suppress(OSError):
            return folder.rename(place) if self.search.retriever else folder
        return folder

    def _place_of(self, commit: str) -> Path:
        packages = sorted(path.name for entry in sys.path for path in Path(entry).glob("*.dist-info"))
        asked = {query_id: vars(query) for query_id, query in self.queries.queries.items()}
        where = [str(path.resolve()) for path in (Path.cwd(), self.config.path, Path(sys.prefix))]
        machine = list(map(fingerprints.of_file, machine_files(self.repository)))
        return self._shelf / fingerprints.of_value(
            [commit, self.search.flags, asked, self._snapshot, packages, where, machine]
        )

    @contextmanager
    def _checked_out(self, commit: str) -> Iterator[Tree]:
        corpus = self.config.corpus
        with checked_out(self.repository, commit, corpus) as tree:
            # Its code may still look for the corpus where that used to be.
            if corpus and (earlier := corpus_of_revision(tree.path(self.config.path), self.options.encoding)):
                for place in {self.config.path.parent / earlier, earlier} - {corpus}:
                    if tree.path(place).exists():
                        tree.take(corpus, place)
            yield tree

    def _capture(self, tree: Tree, again: bool = False) -> Path:
        search, folder = self.search, self._shelf / uuid.uuid4().hex
        self.progress(f"{'Timing' if again else 'Capturing'} {tree.name}", None)
        if search.prepare and not again:
            tree.prepare(search.prepare, search.retriever)
        engine = tree.path(search.engine) if search.engine else None
        if engine and tree.commit and not engine.exists():
            raise JudgingError(
                f"Cannot capture {tree.name}: it has no {search.engine} yet, so there is nothing to compare with. "
                "Commit and merge the engine file first, with the request that is live today."
            )
        gate_file, encoding = tree.path(self.config.path), self.options.encoding
        if not gate_file.exists() and settings_of_revision(self.config.path, encoding) and not again:
            self.warnings.append(f"{self.config.path} is not in {tree.name}, which ran with no settings.")
        settings = settings_of_revision(gate_file, encoding)
        if type(k := settings.pop("k", None)) not in (int, NoneType):
            raise JudgingError(
                f"In {tree.name}, {self.config.path} sets k to {k!r}. Give a number of results."
            )
        try:
            summary = tree.capture(
                folder,
                queries=self.queries,
                retriever=search.retriever,
                engine=engine,
                settings=settings,
                k=k,
                own_k=True,
                corpus_snapshot=self._snapshot,
                options=self.options,
            )
            if tree.commit and self.config.metrics and not any(read_run(folder).rankings.values()):
                raise JudgingError(
                    Message(
                        f"Cannot capture {tree.name}: it finds nothing for any query, so any change would pass. ",
                        _BUILD_IT,
                        Option("prepare", "COMMAND"),
                        ". If that revision is broken, merge a fix first.",
                    )
                )
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        own = (one for one in summary.warnings if one not in self.queries.reading.warnings)
        self.warnings += (f"In {tree.name}: " + warning for warning in (() if again else own))
        return folder

    def sources(self, folders: Sequence[Path], names: Sequence[str]) -> Sources:
        return Sources(
            folders[0],
            folders[1],
            more=tuple(folders[2:]),
            names=tuple(names),
            queries=self.queries,
            qrels=self._qrels,
            docs=self.config.docs or self._corpus_as_documents(folders),
            parent_separator=self.config.parent_separator,
            options=self.options,
        )

    def _corpus_as_documents(self, folders: Sequence[Path]) -> Path | None:
        """For results that bring no text, or only passages, whose choice would change with every run."""
        corpus, separator = self.config.corpus, self.config.parent_separator
        if corpus is None:
            return None
        runs = [read_run(folder) for folder in folders]
        with_texts = all(
            locate(folder).docs
            for folder, run in zip(folders, runs, strict=True)
            if any(run.rankings.values())
        )
        if with_texts and not separator and not any(run.parents for run in runs):
            return None
        wanted = {
            run.parents.get(doc_id) or (separator and doc_id.rpartition(separator)[0]) or doc_id
            for run in runs
            for doc_ids in run.rankings.values()
            for doc_id in doc_ids
        }
        with suppress(InputError):
            return corpus if read_documents(corpus, wanted, self.options).documents else None
        return None


def as_last_captured(result: GateResult) -> GateResult:
    """For a stored comparison of the working tree, which may have changed since, and which holds only some measures."""
    if result.candidate != WORKING_TREE:
        return result
    # No page captures revisions, so every surface shows the command.
    again = "For the verdict that CI gives, run `diffset gate --against REVISION`."
    doubt = "This is the working tree as it was when these results were captured. " + again
    if lacking := [str(one.rule.metric) for one in result.verdicts if one.seen.problem]:
        doubt = f"This comparison cannot measure {some(lacking)}, which counts as a failure here. " + again
    return replace(
        result, unlike_ci=doubt if lacking else result.unlike_ci, warnings=(doubt, *result.warnings)
    )


def _snapshot(folder: Path) -> str | None:
    return read_run_manifest(locate(folder)).corpus_snapshot
