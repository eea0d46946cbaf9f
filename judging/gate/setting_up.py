"""The files that make a repository's pull requests pass the gate."""

import json
import os
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import urlsplit

from judging import shell
from judging.capture.configurations import read_recipes, require_one_source
from judging.capture.retrievers import split_name
from judging.capture.revisions import Search
from judging.errors import JudgingError
from judging.evaluation.settings import Settings
from judging.gate.config import DEFAULT_FILE, GateConfig
from judging.render.blocks import Block, Command, Paragraph
from storage import atomic
from storage.clients.engines.secrets import Secrets
from storage.formats.gate.labels import MERGE_RULE
from storage.formats.records import ReadOptions
from storage.formats.retrieval.queries import read_queries
from storage.git import Repository
from storage.workspace.folder import DEFAULT_FOLDER, Workspace

WORKFLOW = Path(".github/workflows/diffset.yml")
_TEMPLATES = Path(__file__).with_name("templates")


class _Template(Template):
    # A workflow is full of dollars.
    delimiter = "@"
    pattern = r"@(?:(?P<escaped>@)|\{(?P<braced>\w+)\}|(?P<named>(?!))|(?P<invalid>(?!)))"  # type: ignore[assignment]


@dataclass(frozen=True)
class Setup:
    # Those that were written or added to, and those that were there already.
    files: tuple[Path, ...]
    kept: tuple[Path, ...]
    # The files to commit, which include the inputs, and the command that checks a branch.
    to_commit: tuple[Path, ...]
    command: str
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        paths = {name: list(map(str, getattr(self, name))) for name in ("files", "kept", "to_commit")}
        return {**paths, "command": self.command, "warnings": list(self.warnings)}

    def blocks(self) -> list[Block]:
        done = {"Wrote": self.files, "Kept your": self.kept}
        return [
            *(Paragraph(f"{verb} {', '.join(map(str, paths))}.") for verb, paths in done.items() if paths),
            Paragraph("Commit these, with the search code, and merge them:"),
            Command(shell.command_line(["git", "add", *self.to_commit])),
            Paragraph("CI then checks each pull request. To check a branch here, and grade what it needs:"),
            Command(self.command),
        ]


def init(config: Path, search: Search, queries: Path, corpus: Path | None, options: ReadOptions) -> Setup:
    require_one_source(search.retriever, search.engine)
    repository = Repository.around(Path.cwd())
    if search.retriever:
        split_name(search.retriever)
    else:
        recipes = read_recipes(search.engine or {}, options)[0].values()
        if keys := [variable for recipe in recipes for variable in Secrets(recipe).written_keys]:
            raise JudgingError(
                f"{search.engine} spells out a key, and is to be committed. Write ${{{keys[0]}}} in the key's place, "
                "and set that variable here and in CI."
            )
        search = replace(search, engine=_from(Path.cwd(), Path(search.engine or "")))
    warnings = list(read_queries(queries, options).reading.warnings)
    if corpus and not corpus.exists():
        raise JudgingError(f"There is no corpus at {corpus}. Name a file, or a folder of files.")
    inputs = [Path(path) for path in (queries, corpus, search.engine) if path]
    shared = [path for path in inputs if path.resolve().is_relative_to(repository.root)]
    shared = [path for path in shared if not repository.ignores(path)]
    warnings += [
        f"Git does not hold {path}, so CI has to fetch or make it." for path in inputs if path not in shared
    ]
    labels = (queries if queries in shared else config).parent / "labels.jsonl"
    if config.exists():
        theirs = GateConfig(config, options.encoding)
        labels = theirs.labels
        if not theirs.names_queries:
            warnings.append(
                f"{config} names no queries yet. Add 'queries: {_from(config.parent, queries)}' to it."
            )
    flags = [
        *search.flags,
        *(() if config == Path(DEFAULT_FILE) else ("--config", _from(Path.cwd(), config))),
    ]
    workflow = Path(os.path.relpath(repository.root / WORKFLOW))
    texts = {config: _gate_file(config, queries, labels, corpus), workflow: _workflow(repository, flags)}
    written = [path for path in texts if not os.path.lexists(path)]
    for path in written:
        atomic.write_text(path, texts[path])
    rules = list(filter(None, [add_merge_rule(labels)]))
    if workflow in written and not _diffset_source():
        warnings.append(
            f"CI has to install Diffset. Add it to the project's requirements, or to the install step of {workflow}."
        )
    command = ["diffset", "gate", "--against", repository.default_branch(), *flags, "--open"]
    return Setup(
        (*written, *rules),
        tuple(path for path in texts if path not in written),
        (*texts, *rules, *shared),
        shell.command_line(command),
        tuple(warnings),
    )


def write_rules(config: Path, settings: Settings) -> None:
    if os.path.lexists(config):
        raise JudgingError(f"{config} exists already. Name a new file.")
    rule = f"{{metric: {_scalar(settings.measure)}, rule: delta >= {-settings.margin:zg}, on_fail: block}}"
    atomic.write_text(config, f"tolerance: {settings.tolerance:g}\ngates:\n  - {rule}\n")


def _from(folder: Path, path: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()


def _scalar(text: str) -> str:
    """As YAML, of which JSON is a part."""
    is_plain = re.fullmatch(r"[\w.][\w ./=\"$-]*(:\w[\w ./=\"$-]*)*", text) and not text.endswith(" ")
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _filled(name: str, **values: str) -> str:
    return _Template((_TEMPLATES / name).read_text(encoding="utf-8")).substitute(values)


def _gate_file(config: Path, queries: Path, labels: Path, corpus: Path | None) -> str:
    def beside(path: Path) -> str:
        return _scalar(_from(config.parent, path))

    shared = f"# Both revisions see the working tree's copy.\ncorpus: {beside(corpus)}\n" if corpus else ""
    return _filled(DEFAULT_FILE, queries=beside(queries), labels=beside(labels), corpus=shared)


def _workflow(repository: Repository, flags: list[str]) -> str:
    wanted = ["-r", "requirements.txt"] if Path("requirements.txt").exists() else []
    wanted += ["-e", "."] if Path("pyproject.toml").exists() or Path("setup.py").exists() else []
    wanted += filter(None, [_diffset_source()])
    check = f'diffset gate --against "$BASE" {shlex.join(flags)} --markdown "$RUNNER_TEMP/gate.md"'
    return _filled(
        "workflow.yml",
        python="{}.{}".format(*sys.version_info),
        folder=_scalar(_from(repository.root, Path.cwd())),
        install=_scalar(shlex.join(["pip", "install", *(wanted or ["-r", "requirements.txt"])])),
        check=_scalar(check),
    )


def _diffset_source() -> str | None:
    """Where pip got this copy, if CI can get it there too. A bare name could fetch a stranger's package."""
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("diffset").read_text("direct_url.json") or "{}")
        url, vcs = urlsplit(origin.get("url", "")), origin.get("vcs_info")
        if url.scheme == "https" and not url.username and not url.query:
            return f"{vcs['vcs']}+{url.geturl()}@{vcs['commit_id']}" if vcs else url.geturl()
    return None


def add_merge_rule(labels: Path) -> Path | None:
    """Adds it to the repository's .gitattributes, and returns that, unless it is in force already."""
    repository = Repository.around(Path.cwd())
    if not labels.resolve().is_relative_to(repository.root) or MERGE_RULE.endswith(
        f"={repository.merge_rule(labels)}"
    ):
        return None
    file = Path(os.path.relpath(repository.root / ".gitattributes"))
    pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", _from(repository.root, labels)).replace(" ", "[[:space:]]")
    kept = file.read_bytes() if file.exists() else b""
    with atomic.replacing(file) as draft:
        line = f"/{pattern} {MERGE_RULE}\n".encode()
        draft.write_bytes(kept + (b"" if kept[-1:] in (b"", b"\n") else b"\n") + line)
    return file


def keep_out_of_git(workspace: Workspace) -> None:
    """A workspace holds the corpus's texts, which `git add .` must not pick up. Another folder is left as it is."""
    folder = workspace.path
    is_ours = folder.name == DEFAULT_FOLDER or not any(folder.glob("*"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if is_ours and not (folder / ".gitignore").exists():
        atomic.write_text(folder / ".gitignore", "*\n")
