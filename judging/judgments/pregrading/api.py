"""The calls of `workbench.pregrading`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from judging.display import Displayed
from judging.errors import JudgingError, Message, Option, counted
from judging.evaluation.grades import PERSON
from judging.evaluation.names import checked_name
from judging.judgments.pregrading.job import Job, alone_with
from judging.judgments.pregrading.judges import CrossEncoderJudge, Judge, ServerJudge
from judging.judgments.pregrading.prompts import DEFAULT_MAX_CHARS, Prompt
from judging.judgments.pregrading.votes import VotePrompt
from judging.state.comparison import State, load_state
from storage.clients.models.chat import Address, ServerError, has_key
from storage.clients.models.workers import DEFAULT_CONCURRENCY, MAX_CONCURRENCY
from storage.errors import InputError
from storage.formats.records import Progress, no_progress
from storage.workspace.folder import Workspace

# A sentence and a grade, in JSON.
_TOKENS_A_REPLY = 50


@dataclass(frozen=True)
class Pregraded(Displayed):
    name: str
    labeller: str
    # Where the texts go, as a sentence.
    destination: str
    dry_run: bool
    # The pairs that the model was to be asked about.
    pairs: int
    # Of those: the ones that it graded, and the ones that it did not.
    graded: int
    failed: int
    failures: Mapping[str, int]
    # Pairs that it had answered before, here or in another comparison, or that repeat another's texts.
    cached: int
    # Pairs of which it was shown only the beginning.
    cut: int
    without_text: int
    # Pairs beyond the limit.
    remaining: int
    # As the server counted them. In a dry run, an estimate.
    prompt_tokens: int
    completion_tokens: int
    # The first pair's messages, as they are sent.
    example: str
    warnings: tuple[str, ...]

    @property
    def summary(self) -> str:
        cached = f" {self.cached:,} had been answered before, and cost nothing." if self.cached else ""
        rest = f" {self.remaining:,} more lie beyond the limit." if self.remaining else ""
        if not self.pairs:
            return f"There is nothing to ask {self.labeller}.{cached}{rest}"
        tokens = f"{self.prompt_tokens:,} prompt tokens"
        if self.completion_tokens:
            tokens += f" and {self.completion_tokens:,} completion tokens"
        if self.dry_run:
            return f"{self.labeller} would read {counted(self.pairs, 'pair')}: about {tokens}.{cached}{rest}"
        failed = f", and failed on {self.failed:,}" if self.failed else ""
        return f"{self.labeller} graded {counted(self.graded, 'pair')}{failed}, using {tokens}.{cached}{rest}"

    def figures(self) -> dict[str, object]:
        return {"Dry run" if self.dry_run else "Result": self.summary, "Texts": self.destination}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Pregrading:
    has_key = staticmethod(has_key)

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def pregrade(
        self,
        name: str,
        *,
        url: str | None = None,
        model: str | None = None,
        cross_encoder: str | None = None,
        prompt: str | Path | None = None,
        labeller: str | None = None,
        limit: int | None = None,
        concurrency: int = DEFAULT_CONCURRENCY,
        max_chars: int = DEFAULT_MAX_CHARS,
        timeout: float = 120,
        refresh: bool = False,
        dry_run: bool = False,
        announce: Callable[[str], None] | None = None,
        progress: Progress = no_progress,
    ) -> Pregraded:
        """Has a server's `model`, or a `cross_encoder`, read the pairs that it has not read yet.

        `prompt` is a text, or the `Path` of one. `announce` is told where the texts go, before any is sent.
        `refresh` asks again about the pairs that it has read, as when another model has taken the name.
        """
        for what, value, low, high in (
            ("limit", limit or 0, 0, 10**9),
            ("concurrency", concurrency, 1, MAX_CONCURRENCY),
            ("max_chars", max_chars, 100, 10**7),
            ("timeout", timeout, 0.1, 86_400),
        ):
            if not low <= value <= high:
                raise JudgingError(Message(Option(what), f" must be from {low:,} to {high:,}, not {value}."))
        state = load_state(self._workspace, name)
        judge: Judge
        template: Prompt | VotePrompt | None = None
        if cross_encoder and state.record.of_answers:
            raise JudgingError(
                Message("A cross-encoder cannot vote on answers. Name a server with ", Option("url"), ".")
            )
        if cross_encoder and not (url or model or prompt is not None):
            judge = CrossEncoderJudge(cross_encoder)
        elif url and model and not cross_encoder:
            template = (VotePrompt if state.record.of_answers else Prompt).of(
                state.settings, _text_of(prompt)
            )
            judge = ServerJudge(
                Address.parse(url), checked_name("model", model), template, concurrency, timeout
            )
        else:
            raise JudgingError(
                Message(
                    *(
                        "Name a server with ",
                        Option("url"),
                        " and ",
                        Option("model"),
                        ", since there is no default. ",
                    ),
                    *("Or give ", Option("cross_encoder"), ", without those or ", Option("prompt"), "."),
                )
            )
        labeller = checked_name("labeller", judge.name if labeller is None else labeller)
        if any(
            event.labeller == labeller and event.source == PERSON and event.query_id for event in state.events
        ):
            raise JudgingError(
                Message(
                    f"A person grades as {labeller!r}. Give the model another name with ",
                    Option("labeller"),
                    ".",
                )
            )

        texts = "questions, answers and passages" if state.record.of_answers else "queries and documents"
        destination = f"The {texts} {judge.destination}."
        with nullcontext() if dry_run else alone_with(judge, self._workspace, progress):
            # The job that it waited for has changed what is left to ask.
            state = state if dry_run else load_state(self._workspace, name)
            job = Job(self._workspace, state, judge, labeller, max_chars, limit, refresh)
            if dry_run:
                job.prompt_tokens = sum(judge.tokens(request.question) for request in job.to_ask)
                replies = sum(len(template.chats(*one.question)) for one in job.to_ask) if template else 0
                job.completion_tokens = _TOKENS_A_REPLY * replies
            else:
                if announce and job.to_ask:
                    announce(f"{labeller} reads {counted(len(job.to_ask), 'pair')}. {destination}")
                _run(job, progress)
        example = template.chats(*job.to_ask[0].question)[0] if template and dry_run and job.to_ask else []
        return Pregraded(
            name=state.record.name,
            labeller=labeller,
            destination=destination,
            dry_run=dry_run,
            pairs=len(job.to_ask),
            graded=job.graded,
            failed=job.failures.total(),
            failures=dict(job.failures),
            cached=job.cached,
            cut=sum(request.cut for request in job.to_ask),
            without_text=job.without_text,
            remaining=job.remaining,
            prompt_tokens=job.prompt_tokens,
            completion_tokens=job.completion_tokens,
            example="\n\n".join(message["content"] for message in example),
            warnings=tuple(_warnings(job, state, labeller, max_chars if template else None)),
        )


def _run(job: Job, progress: Progress) -> None:
    try:
        job.run(progress)
    except ServerError as error:
        kept = f" {counted(job.graded, 'grade')} had arrived. Run it again, and it goes on from there."
        raise ServerError(error.message + kept * bool(job.graded), code=error.code) from None


def _text_of(prompt: str | Path | None) -> str | None:
    if not isinstance(prompt, Path):
        return prompt
    try:
        return prompt.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(str(prompt), "it is not UTF-8 text. Save the prompt as UTF-8.") from None
    except OSError as error:
        raise InputError(str(prompt), f"{error.strerror}. Give the file that holds the prompt.") from None


def _warnings(job: Job, state: State, labeller: str, max_chars: int | None) -> Iterator[str]:
    for cause, count in job.failures.most_common():
        first = job.first_failures[cause].excerpt
        yield (
            f"{counted(count, 'pair')} failed ({cause}), as with: {first!r}. "
            "They have no model grade, and the next run asks again."
        )
    if cut := sum(request.cut for request in job.to_ask):
        yield f"For {counted(cut, 'pair')} the document is too long, and is cut to " + (
            Message(f"its first {max_chars:,} characters. Change that with ", Option("max_chars"), ".")
            if max_chars
            else "the beginning that the model can read."
        )
    if job.withheld:
        yield f"{counted(len(job.withheld), 'pair')} left out, since a text was erased or replaced meanwhile."
    if job.without_text:
        yield f"{counted(job.without_text, 'pair')} left out, for want of the query's or the document's text."
    if labeller in state.withdrawn:
        yield f"The grades of {labeller} are withdrawn, and these guide nothing either."
