"""The Versions page: the workspace's qrels, to download, to grade offline and to promote."""

from collections.abc import Sequence
from datetime import date

import streamlit as st

from judging.errors import counted
from judging.evaluation.names import MAX_NAME_LENGTH
from judging.judgments.versions import Version
from judging.ui import flash, forms, literal, memo, messages, parts, removing, session
from judging.ui.versions import downloads, offline

_VERSION = "versions.chosen"


def show() -> None:
    parts.add_styles()
    workbench = session.workbench()
    st.title("Versions", anchor=False)
    st.caption(
        "A **main** version never changes. A **diff-only** version holds one comparison's new grades, "
        "and may score only that comparison's two runs."
    )
    key = memo.revisions(), workbench.comparisons.stored_inputs()["qrels"]
    versions = memo.remembered("versions", key, workbench.versions.list)
    if not versions:
        literal.notice("There is no version yet. Start a comparison on the Compare page.")
        return
    table = st.container()
    version = _pick(versions)
    with table:
        rows = [(one, date.fromtimestamp(one.created_at)) for one in versions]
        parts.draw_live("versions", rows, version.name, on_click=_choose)
    flash.show()
    comparison = _owner(version)
    if comparison is None:
        with messages.showing_errors():
            downloads.show(version, None)
        if st.button("Delete this version", icon=":material/delete:"):
            removing.delete(version.name, main_version=True)
        return
    download, grade, promote = st.tabs(["Download", "Grade offline", "Promote"])
    with download, messages.showing_errors():
        downloads.show(version, comparison)
    with grade, messages.showing_errors():
        offline.show(comparison)
    with promote, messages.showing_errors():
        _promote(version, comparison, versions)


def _owner(version: Version) -> str | None:
    """The comparison whose grades still go into it."""
    return version.comparison if version.diff_only else None


def _choose(name: str) -> None:
    st.session_state[_VERSION] = name


def _pick(versions: Sequence[Version]) -> Version:
    by_name = {version.name: version for version in versions}
    if st.session_state.get(_VERSION) not in by_name:
        chosen = session.chosen_comparison()
        st.session_state[_VERSION] = next(
            (version.name for version in versions if chosen and _owner(version) == chosen), versions[0].name
        )
    version = by_name[st.selectbox("Version", list(by_name), key=_VERSION, width=420)]
    if comparison := _owner(version):
        session.choose_comparison(comparison)
    return version


def _promote(version: Version, comparison: str, versions: Sequence[Version]) -> None:
    merged = f"merges {version.base} with" if version.base else "copies"
    literal.text(
        f"Promoting {merged} the {counted(version.grades, 'grade')} of {version.name} into a new main version, "
        "which any later comparison can take as its base. The old versions stay as they are."
    )
    st.caption(
        "These grades cover what the compared runs found. "
        "Another run's other results count as 0 until they are graded, so check its judged share."
    )
    form = f"versions.promote.{version.name}"
    key = forms.current(form)
    with st.container(width=420):
        name = forms.kept(st.text_input)(
            "Version name",
            key=f"{key}.name",
            max_chars=MAX_NAME_LENGTH,
            placeholder="The same, less -diffonly",
        )
        others = [
            owner for one in versions if (owner := _owner(one)) not in (None, comparison) and one.grades
        ]
        more = _pick_more(others, key) if others else []
        if st.button("Promote to a main version", type="primary", disabled=not version.grades):
            chosen = None if more is None else [comparison, *more]
            made = session.workbench().versions.promote(chosen, name.strip() or None)
            forms.empty(form)
            flash.rerun_with(
                f"{made.name} holds {counted(made.grades, 'grade')}. "
                "Pick it as the base qrels of your next comparison.",
                made.warnings,
            )


def _pick_more(others: Sequence[str | None], key: str) -> list[str] | None:
    """None for the whole pool."""
    more = forms.kept(st.multiselect)(
        "Together with",
        [name for name in others if name],
        key=f"{key}.more",
        placeholder="No other comparison",
    )
    return (
        None
        if forms.kept(st.checkbox)("The whole pool: every comparison with grades", key=f"{key}.all")
        else more
    )
