"""A report or a leaderboard as blocks: the answer on one screen, and then the details."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from judging.errors import counted
from judging.evaluation.answer import BETTER, NOT_KNOWN, ON_MODEL, WORSE
from judging.evaluation.settings import NEW_QUERIES, Changes
from judging.render import text
from judging.render.blocks import (
    Badge,
    Block,
    Caution,
    Command,
    Figures,
    Heading,
    Headline,
    Notes,
    Paragraph,
    Questions,
    Range,
    Ranges,
    Table,
    Tone,
)
from judging.reports.details import SideBySide
from judging.reports.first_look import FirstLook, QueryChange
from judging.reports.leaderboard.results import BEHIND, BEST, CLOSE, COSTS, OUT, TIES, Entry, Leaderboard
from judging.reports.metric import UNKNOWN, QueryScore
from judging.reports.results import Alert, NextStep, Report

# Spells the command that makes these changes, or with none the one that opens the queue.
Commands = Callable[[Changes], str]

_SCREEN_LINES = 24
_MOST_LOSSES, _FEWEST_RUNS, _MOST_LISTED, _MOST_FAILURES = 5, 3, 10, 200
_LONGEST_QUERY = 200
_TONES: dict[str, Tone] = {BETTER: "good", WORSE: "bad", NOT_KNOWN: "caution", BEST: "good", TIES: "good"}
_BRIEF = dict(zip(COSTS.values(), ("p95 ms", "Tokens"), strict=True))
_BRIEF_OMITS = ("Corrected p", "Chance best", "Judged")


def one_screen(
    report: Report | Leaderboard, commands: Commands, further: str, then: Sequence[Block] = ()
) -> list[Block]:
    """For a terminal. What matters least is left out until it fits. `further` says where the rest is.

    `then` is anything that follows the next step.
    """
    runs, alerts = len(report.entries) if isinstance(report, Leaderboard) else 0, len(report.alerts)
    cuts = [(count, runs, alerts) for count in range(_MOST_LOSSES, 2, -1)]
    cuts += [(0, count, alerts) for count in range(min(runs, _SCREEN_LINES), min(runs, _FEWEST_RUNS) - 1, -1)]
    if not runs:
        cuts[-1:-1] = [(2, 0, alerts), (1, 0, alerts)]
    cuts += [(0, min(runs, _FEWEST_RUNS), count) for count in range(alerts - 1, 0, -1)]
    lost = _lost(report, _MOST_LOSSES)
    for queries, rows, shown in cuts:
        unseen = len(report.warnings) - shown
        notes = f", and {counted(unseen, 'more warning' if shown < alerts else 'note')}" * bool(unseen)
        blocks = [
            subject(report),
            headline(report),
            *_alerts(report.alerts[:shown], commands),
            *next_step(report, commands),
            *then,
            *(standings(report, rows, brief=True) if isinstance(report, Leaderboard) else []),
            *_losses(report, lost[:queries]),
            Notes(
                [
                    *filter(None, [report.own_scores.text]),
                    f"Diff-only grades hold for this comparison only. {further}{notes}.",
                ]
            ),
        ]
        if text.render(blocks).count("\n") < _SCREEN_LINES:
            break
    return blocks


def opening(report: Report | Leaderboard) -> list[Block]:
    """The same for a file or a notebook, where there is room for a picture."""
    return [subject(report), *answer(report), *next_step(report), *evidence(report)]


def for_notebook(report: Report | Leaderboard) -> list[Block]:
    return [*opening(report), *notes(report)]


def subject(report: Report | Leaderboard) -> Paragraph:
    workload, unchecked = report.workload, report.answer.model_grades
    against = (
        f"{len(report.entries) - 1} candidates" if isinstance(report, Leaderboard) else workload.candidate
    )
    grades = counted(workload.graded, "grade") + f" ({unchecked:,} by a model)" * bool(unchecked)
    queries = counted(workload.queries, "query", "queries")
    return Paragraph(
        f"{report.name}: {workload.baseline} (baseline) against {against}, {queries}, {grades}", quiet=True
    )


def headline(report: Report | Leaderboard) -> Headline:
    contested = report.answer.basis == ON_MODEL or any(one.kind == "weights" for one in report.alerts)
    first, stop, more = report.headline.partition(". ")
    return Headline(first + stop.strip(), "caution" if contested else _tone(report.answer.outcome), more)


def answer(report: Report | Leaderboard) -> list[Block]:
    """The headline, its picture and its alerts."""
    found, settings = report.answer, report.settings
    if isinstance(report, Leaderboard):
        gains = {one.run: report.gain(one) for one in report.entries if not one.is_baseline}
        rows = [_range(run, one.delta, one.interval) for run, one in gains.items() if one]
    else:
        rows = [_range("", found.delta, found.interval)] if found.interval else []
    whose = "queries like these" if found.answer_for == NEW_QUERIES else "these queries"
    caption = f"The change in {settings.measure} on {whose}, and its 95% range."
    picture = [Ranges(rows, settings.margin, caption)] if rows and report.workload.differing else []
    return [headline(report), *picture, *_alerts(report.alerts)]


def _tone(outcome: str) -> Tone:
    return _TONES.get(outcome, "neutral")


def _range(label: str, estimate: float | None, ends: tuple[float, float]) -> Range:
    return Range(label, estimate, ends, "good" if ends[0] > 0 else "bad" if ends[1] < 0 else "neutral")


def _alerts(alerts: Iterable[Alert], commands: Commands | None = None) -> list[Block]:
    blocks: list[Block] = []
    for alert in alerts:
        blocks.append(Caution(alert.text, alert.kind))
        if alert.changes and commands:
            blocks.append(Command(commands(alert.changes)))
    return blocks


def next_step(report: Report | Leaderboard, commands: Commands | None = None) -> list[Block]:
    found = report.answer
    grades = found.basis == ON_MODEL or bool(report.workload.queued and not found.may_stop)
    return _offer(report.next_step, commands, "Next:", opens_queue=grades)


def _offer(
    step: NextStep | None, commands: Commands | None, lead: str = "", *, opens_queue: bool
) -> list[Block]:
    if step is None or not step.text:
        return []
    if commands and (step.to_set or opens_queue):
        return [Paragraph(step.text, lead), Command(commands(step.to_set))]
    return [Paragraph(step.text, lead)]


def own_scores(report: Report | Leaderboard, commands: Commands | None = None) -> list[Block]:
    return _offer(report.own_scores, commands, opens_queue=bool(report.own_scores.pairs))


def evidence(report: Report | Leaderboard) -> list[Block]:
    """What follows the next step."""
    table = standings(report) if isinstance(report, Leaderboard) else []
    return [*table, *losses(report), *own_scores(report)]


def losses(report: Report | Leaderboard) -> list[Block]:
    return _losses(report, _lost(report, _MOST_LOSSES))


def _lost(report: Report | Leaderboard, count: int) -> list[QueryScore]:
    return report.losses(count) if isinstance(report, Leaderboard) else report.main.extremes(count)[0]


def _losses(report: Report | Leaderboard, scores: Sequence[QueryScore]) -> list[Block]:
    title = (
        f"{report.best_candidate.run} loses most on" if isinstance(report, Leaderboard) else "Loses most on"
    )
    rows = [(_query(report, one.query_id), one.query_id, one.in_words) for one in scores]
    choices = [one.query_id for one in scores]
    table = Table([title, "Id", "Change"], rows, [2], [0, 1], fitted=True, name="losses", choices=choices)
    return [table] if rows else []


def _query(report: Report | Leaderboard, query_id: str) -> str:
    return (report.queries[query_id].text or query_id)[:_LONGEST_QUERY]


def _table(
    rows: Sequence[Mapping[str, str | Badge]], words: Sequence[str], name: str, *, fitted: bool = False
) -> Table:
    """Without the columns in which nothing is known. Those named in `words` hold users' text."""
    headers = [header for header in rows[0] if any(row[header] not in (UNKNOWN, "") for row in rows)]
    quoted = [place for place, header in enumerate(headers) if header in words]
    numeric = [place for place, header in enumerate(headers) if header not in (*words, "Standing")]
    return Table(
        headers, [[row[header] for header in headers] for row in rows], numeric, quoted, fitted, name
    )


def _first_of(table: Table, count: int) -> list[Block]:
    if more := count - len(table.rows):
        return [table, Paragraph(f"And {more:,} more, which the JSON lists.", quiet=True)]
    return [table] if count else []


def standings(board: Leaderboard, most: int | None = None, *, brief: bool = False) -> list[Block]:
    """The first runs, and the baseline wherever it comes."""

    def row(entry: Entry) -> dict[str, str | Badge]:
        # Beside a range against the baseline, "too close to call" would seem to be about the baseline.
        standing = entry.outcome or ("may be best" if entry.standing == CLOSE else entry.standing)
        cells = board.cells(entry)
        if brief:
            cells = {_BRIEF.get(key, key): one for key, one in cells.items() if key not in _BRIEF_OMITS}
        return {
            "Run": f"{entry.run} (baseline)" if entry.is_baseline else entry.run,
            "Standing": Badge(standing, "quiet" if standing in (OUT, BEHIND) else _tone(standing)),
            **cells,
            "Settings": "" if brief else board.differences(entry)[:_LONGEST_QUERY],
        }

    shown = [one for place, one in enumerate(board.entries) if one.is_baseline or place < (most or place + 1)]
    rows = list(map(row, shown))
    if more := len(board.entries) - len(shown):
        rows.append({**dict.fromkeys(rows[0], ""), "Run": f"and {more} more"})
    return [_table(rows, ["Run", "Settings"], "leaderboard", fitted=brief)]


def details(report: Report | Leaderboard, commands: Commands | None = None) -> list[Block]:
    """Everything but each query's figures."""
    blocks = [
        subject(report),
        headline(report),
        *_alerts(report.alerts, commands),
        *next_step(report, commands),
    ]
    blocks += [*(standings(report) if isinstance(report, Leaderboard) else []), *losses(report)]
    blocks += [*own_scores(report, commands), questions(report), *measures(report)]
    if isinstance(report, Report):
        blocks += [*strata(report, report.shown_measure), *first_look(report.first_look)]
    return [*blocks, figures(report), *notes(report)]


def questions(report: Report | Leaderboard) -> Questions:
    return Questions([(one.question, one.answer) for one in report.uncertainties])


def figures(report: Report | Leaderboard) -> Figures:
    workload = report.workload
    # The grading page counts people's work alone.
    graded = "Graded by people or a model" if report.answer.model_grades else "Pairs graded"
    values = {graded: f"{workload.graded:,} of {workload.total:,}"}
    if isinstance(report, Report):
        values |= {f"{run.capitalize()} judged": f"{share:.0%}" for run, share in report.judged.items()}
        if traffic := report.traffic:
            values["Effective queries"] = f"{traffic.effective_queries:,.1f} of {workload.queries:,}"
        if traffic and not traffic.used:
            values["Change by traffic"] = traffic.change
    return Figures(list(values.items()))


def notes(report: Report | Leaderboard) -> list[Block]:
    return [Notes([*report.other_warnings, report.footnote])]


def _qualities(names: Collection[str]) -> list[str]:
    """The judged share is shown apart, unless it is all that was asked for."""
    return [name for name in names if not name.startswith("judged")] or list(names)


def measures(report: Report | Leaderboard) -> list[Block]:
    if isinstance(report, Report):
        rows = [
            {"Measure": name, **metric.cells()}
            for name, metric in report.metrics.items()
            if name in _qualities(report.metrics)
        ]
        return [_table(rows, ["Measure"], "measures")]
    names = [name for name in _qualities(report.baseline.scores) if name in report.scored]
    rows = [{"Run": one.run, **{name: f"{one.scores[name]:.4f}" for name in names}} for one in report.entries]
    blocks: list[Block] = [_table(rows, ["Run"], "measures")] if names else []
    if unknown := [name for name in report.baseline.scores if name not in report.scored]:
        advice = "Set one run beside the baseline to see how it changes them."
        blocks.append(Paragraph(f"Too many results are ungraded to show {', '.join(unknown)}. {advice}"))
    return blocks


def strata(report: Report, measure: str) -> list[Block]:
    groups = report.strata_by(measure)
    if not groups:
        return []
    metrics = {name: group.metrics[measure] for name, group in groups.items()}
    rows = [
        {
            "Stratum": name,
            "Queries": f"{group.queries:,}",
            **metrics[name].cells(),
            "Judged": "{baseline:.0%} / {candidate:.0%}".format_map(group.judged),
        }
        for name, group in groups.items()
    ]
    ranges = [
        _range(name, one.estimate.delta, one.estimate.interval)
        for name, one in metrics.items()
        if one.estimate
    ]
    picture = Ranges(ranges, report.settings.margin, "Each stratum's 95% range on queries like its own.")
    return [Heading(f"{measure} by stratum"), *[picture] * bool(ranges), _table(rows, ["Stratum"], "strata")]


def first_look(look: FirstLook) -> list[Block]:
    def listed(changes: Sequence[QueryChange]) -> list[Block]:
        shown = changes[:_MOST_LISTED]
        rows = [
            (
                (one.text or one.query_id)[:_LONGEST_QUERY],
                one.query_id,
                *[f"{one.share:.1%}"] * look.by_traffic,
                f"{one.baseline} to {one.candidate}",
                f"{one.change:.0%}",
            )
            for one in shown
        ]
        headers = ["Query", "Id", *["Traffic"] * look.by_traffic, "Results", "List changed"]
        table = Table(headers, rows, (2, 3, 4), (0, 1), True, "changes", [one.query_id for one in shown])
        return _first_of(table, len(changes))

    blocks: list[Block] = []
    for name, one in look.shortfalls.items():
        blocks += [Paragraph(look.sentence(one), f"{name}:"), *listed(one.new)]
    if look.most_changed:
        blocks += [Heading("Changed most" + ", by traffic" * look.by_traffic), *listed(look.most_changed)]
    return blocks


def per_query(report: Report | Leaderboard) -> list[Block]:
    if isinstance(report, Leaderboard):
        ids, runs = list(report.queries), [one.run for one in report.entries]
        rows = [
            [ids[row], *(one.at(row) for one in report.entries), report.queries[ids[row]].text]
            for row in report.by_spread()
        ]
        table = Table([f"{report.settings.measure} by query", *runs, ""], rows, range(1, len(runs) + 1))
        return [table, Paragraph("A ~ marks a forecast, and a - a score that is not known.", quiet=True)]
    measure = report.shown_measure
    changed = [one for one in report.metrics[measure].worst_first.values() if one.delta or not one.complete]
    rows = [
        [
            one.query_id,
            *(f"{score:.4f}" if one.graded else UNKNOWN for score in (one.baseline, one.candidate)),
            one.in_words,
            report.queries[one.query_id].text,
        ]
        for one in changed
    ]
    return [Table([f"{measure} by query", "Baseline", "Candidate", "Change", ""], rows, (1, 2, 3))]


def failures(report: Report | Leaderboard, commands: Commands | None = None) -> list[Block]:
    failing, top = report.failing, f"top {report.settings.depth}"

    def listed(query_ids: Sequence[str], name: str, most: int) -> list[Block]:
        shown = query_ids[:most]
        table = Table(
            ["Query", "Id"], [(_query(report, one), one) for one in shown], (), (0, 1), True, name, shown
        )
        return _first_of(table, len(query_ids))

    failed, unknown = (counted(len(ids), "query", "queries") for ids in (failing.failures, failing.ungraded))
    found = f"No run has anything relevant in its {top} for {failed}, graded in full."
    blocks = [
        Paragraph(found if failing.failures else "No query is known to fail in every run.", "Failures:"),
        *listed(failing.failures, "failures", _MOST_FAILURES),
    ]
    if failing.ungraded:
        blocks += [
            Paragraph(
                f"For {unknown}, nothing relevant is found yet, but some results have no grade.", "Ungraded:"
            ),
            *listed(failing.ungraded, "ungraded-queries", _MOST_LISTED),
            *(_offer(failing.offer, commands, opens_queue=False) if commands else []),
        ]
    return blocks


def two_lists(lists: SideBySide) -> list[Block]:
    blocks: list[Block] = [Headline(f"{lists.query_id}: {lists.query.text}")]
    sides = {"Baseline": lists.baseline, "Candidate": lists.candidate}
    for run, (title, results) in zip(lists.runs, sides.items(), strict=True):
        rows = [
            [
                str(one.rank),
                one.doc_id,
                one.status if one.grade is None else f"{one.grade:g} ({one.status})",
                one.change,
                one.document.title if one.document else "",
            ]
            for one in results
        ]
        blocks += [Heading(run), Table(["Rank", title, "Grade", "Change", "Title"], rows, [0])]
    return blocks
