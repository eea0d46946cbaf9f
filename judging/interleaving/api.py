"""Comparing two rankings on live traffic, with no labels. It needs no workspace."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from judging.errors import JudgingError, Message, Option, counted
from judging.interleaving.team_draft import CANDIDATE, Interleaved, Preference, team_draft
from storage.errors import InputError
from storage.formats.records import DEFAULT_OPTIONS, ReadOptions, Source
from storage.formats.retrieval.click_logs import Shown, may_hold_clicks, open_click_log, results_shown
from storage.formats.tables.columns import NO_COLUMN, column_option, shown
from storage.formats.tables.table import Table

# A fair coin splits the results shown this unevenly once in a million logs.
_UNFAIR_P_VALUE = 1e-6


@dataclass(frozen=True)
class Credit:
    preference: Preference
    # What casts one vote: a user where the log names them, else an impression.
    unit: str
    impressions: int
    clicks: int
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        votes = self.preference
        return {
            "preferred": votes.preferred,
            "preference": votes.share,
            "interval": list(votes.interval),
            "p_value": votes.p_value,
            "unit": self.unit,
            "wins": votes.wins,
            "losses": votes.losses,
            "ties": votes.ties,
            "impressions": self.impressions,
            "clicks": self.clicks,
            "warnings": list(self.warnings),
        }


class Interleaving:
    @staticmethod
    def merge(
        baseline: Sequence[str], candidate: Sequence[str], *, seed: int | str, k: int = 10
    ) -> Interleaved:
        """One list to show. Seed it with the request's id: the same seed always gives the same list."""
        if k < 1 or isinstance(baseline, str) or isinstance(candidate, str):
            raise JudgingError("Give two lists of document ids, best first, and a k of 1 or more.")
        return team_draft(baseline, candidate, seed, k)

    @staticmethod
    def credit(
        log: "Source | Sequence[Mapping[str, Any]]", *, options: ReadOptions = DEFAULT_OPTIONS
    ) -> Credit:
        """Each impression goes to the team with more clicks, and each user to the team that won more."""
        table = open_click_log(log, options)  # type: ignore[arg-type]
        tally = _Tally(results_shown(table))
        if not tally.leads:
            raise InputError(table.source, "it is empty. Give an impression_id and a team on each row.")
        votes: dict[tuple[str, str], int] = {}
        for impression, lead in tally.leads.items():
            user = tally.users[impression]
            voter = (user, "") if user else ("", impression)
            votes[voter] = votes.get(voter, 0) + (lead > 0) - (lead < 0)
        warnings = list(table.reading(len(tally.leads)).warnings)
        if "clicked" not in table.columns:
            if options.columns.get("clicked") != NO_COLUMN:
                _require_clicks_alone(table, tally)
                warnings.append(f"{table.source} has no clicked column, so every row counts as a click.")
        elif Preference.of(tally.balance.values()).p_value < _UNFAIR_P_VALUE and tally.unclicked:
            warnings.append(
                "One team was shown far more results than the other, which a team draft does not do. "
                "Check how the teams are logged before you trust this preference."
            )
        if not tally.has_teams:
            warnings.append("No row names a team, so no click can count. Log each result's team.")
        if tally.repeats:
            warnings.append(f"{counted(tally.repeats, 'repeated click')} on the same result counted once.")
        unit = "user" if any(tally.users.values()) else "impression"
        return Credit(Preference.of(votes.values()), unit, len(tally.leads), tally.clicks, tuple(warnings))


class _Tally:
    """By impression: the candidate's clicks less the baseline's, the same for results shown, and the user."""

    def __init__(self, results: Iterable[Shown]) -> None:
        self.leads: dict[str, int] = {}
        self.balance: dict[str, int] = {}
        self.sides: dict[str, set[int]] = {}
        self.users: dict[str, str] = {}
        self.clicks = self.unclicked = self.repeats = 0
        self.has_teams = False
        self._clicked: set[tuple[str, str]] = set()
        for result in results:
            self._add(result)

    def _add(self, result: Shown) -> None:
        impression = result.impression_id
        if self.users.setdefault(impression, result.user_id) != result.user_id:
            raise result.row.error(
                f"impression {shown(impression)} has two users. Give each list shown an id of its own."
            )
        side = 0 if result.team is None else 1 if result.team == CANDIDATE else -1
        self.has_teams |= bool(side)
        self.leads.setdefault(impression, 0)
        self.balance[impression] = self.balance.get(impression, 0) + side * result.is_showing
        self.sides.setdefault(impression, set()).add(side)
        if not result.clicked:
            self.unclicked += 1
        elif result.doc_id and (impression, result.doc_id) in self._clicked:
            self.repeats += 1
        else:
            self._clicked.add((impression, result.doc_id))
            self.leads[impression] += side
            self.clicks += 1


def _require_clicks_alone(table: Table, tally: _Tally) -> None:
    """Nearly every list shows results of both teams, and few get clicks on both."""
    both = sum(sides >= {1, -1} for sides in tally.sides.values())
    crowded = 2 * both > len(tally.leads) or tally.clicks >= 3 * len(tally.leads)
    if (columns := may_hold_clicks(table)) or (crowded and len(tally.leads) > 1):
        raise InputError(
            table.source,
            Message(
                "it seems to list the results that were shown, and has no clicked column. Name that column with ",
                column_option("clicked", columns[0] if columns else "COLUMN"),
                ". If every row is a click, say so with ",
                Option("column", f"clicked={NO_COLUMN}"),
                ".",
            ),
        )
