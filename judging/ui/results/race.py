"""The Results page for three runs or more: the leaderboard, and what each run costs."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judging.evaluation.settings import BEST, EACH
from judging.reports import Leaderboard, Snapshot, layout
from judging.reports.html_report import RACE_PARTS, race_charts
from judging.ui import flash, main, parts, session
from judging.ui.memo import remembered
from judging.ui.results.queries import LISTS
from judging.ui.views import gate

draw = partial(parts.draw, file=RACE_PARTS)
_chart = partial(parts.draw_live, file=RACE_PARTS)

_GOALS = {BEST: "The best run", EACH: "Each candidate against the baseline"}
_LONGEST_TEXT, _LONGEST_LABEL = 20_000, 120


def pick_candidate(header: DeltaGenerator, name: str, candidates: Sequence[str]) -> str | None:
    """The run to set beside the baseline, or None for the whole comparison."""
    if len(candidates) == 1:
        return None
    key = f"results.candidate.{name}"
    if st.session_state.get(key) not in candidates:
        st.session_state[key] = None
    chosen: str | None = header.selectbox(
        "One run beside the baseline", candidates, index=None, key=key, placeholder="All runs", width=220
    )
    return chosen


def show_standings(board: Leaderboard) -> None:
    _offer_gate(board)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("Leaderboard", anchor=False)
        _pick_goal(board)
    parts.show(layout.standings(board))


def show(board: Leaderboard, snapshot: Snapshot, revision: str) -> None:
    """Everything below the standings and how sure they are."""
    _against_costs(board)
    parts.show(layout.notes(board))
    st.header("Query by query", anchor=False)
    _query_by_query(board, snapshot, revision)
    st.header("All measures", anchor=False)
    parts.show(layout.measures(board))


def choose_query(board: Leaderboard, query_id: str) -> None:
    st.session_state[f"results.query.{board.name}"] = query_id


def _offer_gate(board: Leaderboard) -> None:
    if board.has_winner and st.button(
        "Take the winner to the gate", type="primary", icon=":material/verified:"
    ):
        gate.choose(board.name, board.best.run)
        main.go_to("gate")


def _pick_goal(board: Leaderboard) -> None:
    current = board.settings.settle
    chosen = st.selectbox(
        "Grading settles",
        list(_GOALS),
        index=list(_GOALS).index(current),
        format_func=_GOALS.__getitem__,
        key=f"results.goal.{board.name}.{current}",
        width=320,
    )
    if chosen != current:
        session.workbench().comparisons.configure(board.name, settle=chosen)
        flash.rerun_with("The queue now serves that. Every grade stays.")


def _against_costs(board: Leaderboard) -> None:
    varying = board.varying
    if len(varying) > 1 and board.gain(board.best_candidate):
        with st.container(horizontal=True, horizontal_alignment="right"):
            varying = [
                st.selectbox("Setting to plot", varying, key=f"results.setting.{board.name}", width=260)
            ]
    if plots := race_charts.scatters(board, varying):
        _chart("scatters", board, plots)


def _query_by_query(board: Leaderboard, snapshot: Snapshot, revision: str) -> None:
    query_ids, entries = list(board.queries), {entry.run: entry for entry in board.entries}
    in_order = [query_ids[row] for row in board.by_spread()]
    keys = query_key, left_key, right_key = [
        f"results.{one}.{board.name}" for one in ("query", "left", "right")
    ]
    firsts = (in_order[0], board.queries), (board.baseline.run, entries), (board.best_candidate.run, entries)
    for key, (first, known) in zip(keys, firsts, strict=True):
        if st.session_state.get(key) not in known:
            st.session_state[key] = first

    def choose(cell: str) -> None:
        """The run that is clicked goes on the right, unless it is on the left already."""
        place, query_id = cell.split(" ", 1)
        st.session_state[query_key] = query_id
        if (run := board.entries[int(place)].run) != st.session_state[left_key]:
            st.session_state[right_key] = run

    chosen = query_id, left, right = [st.session_state[key] for key in keys]
    _chart("heat_map", board, race_charts.heat_map(board), chosen, on_click=choose, reveal=LISTS)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Query. Type to search, or click a figure above.",
            in_order,
            format_func=lambda one: f"{one}: {board.queries[one].text[:_LONGEST_LABEL]}",
            key=query_key,
            filter_mode="contains",
        )
        st.selectbox("Left", list(entries), key=left_key, width=240)
        st.selectbox("Right", list(entries), key=right_key, width=240)
    lists = remembered("lists", (revision, *chosen), lambda: snapshot.any_two_lists(query_id, left, right))
    draw("query", board, lists, query_ids.index(query_id), entries[left], entries[right])
    draw("lists", board, lists, entries[left], entries[right], _LONGEST_TEXT)
