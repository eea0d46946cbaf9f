"""The report on answers, in words and blocks."""

from collections.abc import Iterator

from judging.answers.findings import ModelLook
from judging.answers.scored import LostQuestion, Preference, Scored
from judging.errors import counted
from judging.evaluation.answer import BETTER, NO_WORSE, NOT_KNOWN, ON_MODEL, SAME, TOO_CLOSE, WORSE
from judging.evaluation.settings import NEW_QUERIES
from judging.render.blocks import (
    Block,
    Caution,
    Heading,
    Headline,
    Notes,
    Paragraph,
    Range,
    Ranges,
    Table,
    Tone,
    signed,
    span,
)

_TONES: dict[str, Tone] = {BETTER: "good", NO_WORSE: "good", WORSE: "bad", TOO_CLOSE: "caution"}


def answer(report: Scored) -> Iterator[Block]:
    yield Headline(_headline(report), _TONES.get(report.answer.outcome, "neutral"))
    yield from map(Caution, _cautions(report))
    if step := _next_step(report):
        yield Paragraph(step, lead="Next:")


def _headline(report: Scored) -> str:
    workload, found = report.workload, report.answer
    outcome = found.outcome.capitalize() + ", if the model is right" * (found.basis == ON_MODEL)
    if not workload.differing:
        return (
            f"{outcome}: {workload.candidate} and {workload.baseline} give the same answer to every question."
        )
    if found.delta is None or found.interval is None:
        differing = f"{workload.differing:,} of {workload.queries:,} questions"
        return f"{outcome}: the answers to {differing} differ, and none has a vote."
    about = "new questions like these" if found.answer_for == NEW_QUERIES else "these questions"
    return (
        f"{outcome}: the net preference for {workload.candidate} over {workload.baseline} is "
        f"{signed(found.delta, 2)} (95% range {span(found.interval, 2)}), on {about}"
        f"{', by traffic' * report.settings.weighted}."
    )


def _cautions(report: Scored) -> Iterator[str]:
    lengths, unsupported = report.lengths, report.unsupported_share
    if report.answer.basis == ON_MODEL:
        yield (
            f"This rests on {counted(report.answer.model_grades, 'vote')} by a model that no person has checked. "
            "A model often prefers another system than people do."
        )
    if unsupported.interval and unsupported.interval[0] > 0:
        yield f"More of {report.workload.candidate}'s answers are not supported by their passages."
    if lengths.nearly_always:
        yield (
            f"The longer answer won {lengths.longer_won:,} of the {lengths.decided:,} votes between answers of "
            "unequal length. Check that the votes reward more than length."
        )
    if report.passed_over and report.answer.outcome in (NOT_KNOWN, TOO_CLOSE):
        yield (
            f"{counted(report.passed_over, 'question')} had no vote when later ones in the queue got theirs. Until "
            "they have one, the range allows that they all go to either side."
        )


def _next_step(report: Scored) -> str:
    found, queued = report.answer, report.workload.queued
    if found.held_up_by:
        return (
            f"First get votes on the {counted(found.held_up_by, 'passed-over question')}, as ties if need be."
        )
    if found.outcome == NOT_KNOWN and queued:
        return f"Vote on about {counted(found.labels_needed, 'more question')}, of the {queued:,} that are queued."
    if found.basis == ON_MODEL:
        return "Have a person vote."
    if found.outcome in (NOT_KNOWN, TOO_CLOSE) and (left := report.preference.open - report.erased_unvoted):
        return f"Settle the {counted(left, 'skipped or disputed question')}, as ties if need be."
    if found.queries_needed:
        return f"About {found.queries_needed:,} questions in all would show a difference of this size."
    return "Voting can stop." if queued and found.outcome in (BETTER, WORSE, SAME, NO_WORSE) else ""


def details(report: Scored, most_cases: int, excerpt: int = 400) -> Iterator[Block]:
    groups = [("All questions", report.preference), *report.strata.items()]
    if ranges := [_range(name, one) for name, one in groups if one.interval]:
        yield Ranges(ranges, report.settings.margin, "The net preference, and its 95% range.")
    yield Table(
        ["", "Wins", "Ties", "Losses", "No vote", "Net", "95% range"],
        [
            [
                name,
                *(f"{count:,}" for count in (one.wins, one.ties, one.losses, one.open)),
                "" if one.net is None else signed(one.net, 2),
                span(one.interval, 2) if one.interval else "",
            ]
            for name, one in groups
        ],
        numeric=range(1, 7),
    )
    yield from map(Paragraph, _findings(report))
    for look in report.models:
        yield from _model(report, look, most_cases)
    if report.cases:
        yield Heading(f"Where {report.workload.candidate} lost or was unsupported")
        for case in report.cases[:most_cases]:
            yield from _case(report, case, excerpt)
        if more := len(report.cases[most_cases:]):
            yield Paragraph(f"And {more:,} more, which the detailed report lists.", quiet=True)
    yield Notes(list(_notes(report)))


def _range(name: str, one: Preference) -> Range:
    assert one.interval
    low, high = one.interval
    return Range(name, one.net, one.interval, "good" if low > 0 else "bad" if high < 0 else "neutral")


def _findings(report: Scored) -> Iterator[str]:
    workload, unsupported = report.workload, report.unsupported_share
    if unsupported.baseline or unsupported.candidate:
        yield (
            f"Not supported by their passages: {unsupported.candidate:.0%} of {workload.candidate}'s answers and "
            f"{unsupported.baseline:.0%} of {workload.baseline}'s, among those with a vote."
        )
    elif unsupported.baseline is not None:
        yield "No answer was marked as unsupported."
    if report.unweighted is not None:
        yield (
            f"With every question counted alike, the net preference is {signed(report.unweighted, 2)}. By their "
            f"weights, the {workload.queries:,} questions amount to {report.effective_questions:,.0f} equal ones."
        )
    if report.retrieval:
        shares = [
            f"{counts.get('worse', 0):,} of {sum(counts.values()) - counts.get('not graded', 0):,} {name}"
            for name, counts in report.passages.items()
        ]
        yield (
            f"Where {report.retrieval.comparison} has graded the passages, {workload.candidate}'s were worse by "
            f"{report.retrieval.measure} in {' and in '.join(shares)}."
        )


def _model(report: Scored, look: ModelLook, most_cases: int) -> Iterator[Block]:
    yield Heading(f"A first look by the model {look.labeller}")
    sentences = [f"Its {counted(look.votes, 'vote')} give a net preference of {signed(look.net or 0, 2)}."]
    if look.checked:
        sentences.append(f"It voted as people did on {look.agreed:,} of {counted(look.checked, 'question')}.")
    else:
        sentences.append(
            "No person has voted on the same questions, so how far it can be trusted is not known."
        )
    if look.read_twice:
        sentences.append(
            f"With the sides swapped, it kept its vote on {look.steady:,} of {look.read_twice:,}."
        )
    if look.unsupported or look.baseline_unsupported:
        sentences.append(
            f"It found unsupported claims in {len(look.unsupported):,} of {report.workload.candidate}'s answers "
            f"and {look.baseline_unsupported:,} of {report.workload.baseline}'s."
        )
    if not report.settings.count_model_grades:
        sentences.append("Its votes do not count.")
    yield Paragraph(" ".join(sentences))
    if pointed := list(look.unsupported.items())[:most_cases]:
        yield Table(["Question", f"On {report.workload.candidate}'s answer"], pointed, quoted=[0, 1])


def _case(report: Scored, case: LostQuestion, excerpt: int) -> Iterator[Block]:
    faults = ["lost"] * case.lost + ["unsupported"] * case.unsupported
    faults += [f"passages {case.passages}"] if case.passages else []
    rows = [
        (report.workload.baseline, _cut(case.baseline, excerpt)),
        (report.workload.candidate, _cut(case.candidate, excerpt)),
        *((f"Note by {labeller}", note) for labeller, note in case.notes),
    ]
    yield Table(
        [case.query_id[:20], f"{_cut(case.question, excerpt)} ({', '.join(faults)})"],
        rows,
        quoted=[1],
        fitted=True,
    )


def _cut(text: str, length: int) -> str:
    return (text[: length - 1] + "…" if len(text) > length else text) or "(empty)"


def _notes(report: Scored) -> Iterator[str]:
    yield "The net preference is the share of wins less that of losses. Its range holds however often you look."
    if identical := report.preference.identical:
        yield f"The ties include {counted(identical, 'question')} with identical answers, which need no vote."
    if report.strata:
        yield "The strata's ranges are not corrected for their number."
