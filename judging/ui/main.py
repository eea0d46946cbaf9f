"""The app's frame: admits the visitor, draws the navigation, and runs one page."""

import importlib
from functools import partial
from pathlib import Path

import streamlit as st

from judging import StorageError
from judging.ui import access, forms, jobs, literal, session, spelling

# URL path and module in views/: title and icon. The first is the home page.
PAGES = {
    "compare": ("Compare", "difference"),
    "judge": ("Judge", "rate_review"),
    "results": ("Results", "insights"),
    "gate": ("Gate", "verified"),
    "tune": ("Tune", "tune"),
    "pregrade": ("Pregrade", "smart_toy"),
    "review": ("Review", "group"),
    "versions": ("Versions", "history"),
    "queries": ("Queries", "manage_search"),
    "embeddings": ("Embeddings", "scatter_plot"),
}
LABELLERS_PAGE = "judge"
# The rest are in a menu, so that a newcomer sees the main job first.
_MAIN_PAGES = ("compare", "judge", "results", "gate")

_MISSED = "main.missed"
_HERE = Path(__file__).parent
# Any menu item brings the menu back, and with it the choice of light or dark.
_ABOUT = "**Diffset**: judge only where two search configurations differ."


def run() -> None:
    forms.note_changes()
    jobs.look_again()
    st.set_page_config(page_icon=_HERE / "icon.svg", layout="wide", menu_items={"About": _ABOUT})
    st.html(_HERE / "shell.css")
    st.html(f"<script>{(_HERE / 'shell.js').read_text('utf-8')}</script>", unsafe_allow_javascript=True)
    visitor = session.admit()
    # Streamlit serves its default page at / alone, so a hidden one stands there and the rest keep theirs.
    home = st.Page(_go_home, title="Home", url_path="home", default=True, visibility="hidden")
    pages = {
        "": [home, *map(page, _MAIN_PAGES)],
        "More": [page(name) for name in PAGES if name not in _MAIN_PAGES],
    }
    current = st.navigation(pages, position="top" if isinstance(visitor, access.Engineer) else "hidden")
    st.set_page_config(page_title=f"{current.title} · Diffset")
    if visitor is None:
        literal.heading("Diffset cannot let you in", level=1)
        literal.error(access.NO_KEY)
    else:
        current.run()


def page(name: str) -> st.Page:
    """For `st.page_link` and `st.switch_page`. The chosen comparison follows by itself."""
    title, icon = PAGES[name]
    return st.Page(partial(_show, name), title=title, icon=f":material/{icon}:", url_path=name)


def go_to(name: str, comparison: str | None = None) -> None:
    """Leaves for another page, which opens on `comparison`."""
    if comparison is not None:
        session.choose_comparison(comparison)
    # Streamlit writes these into the URL of the page that is left too, where Back will look for them.
    st.switch_page(page(name), query_params=st.query_params.to_dict())


def _go_home() -> None:
    go_to(next(iter(PAGES)) if isinstance(session.visitor(), access.Engineer) else LABELLERS_PAGE)


def _show(name: str) -> None:
    if name != LABELLERS_PAGE and not isinstance(session.visitor(), access.Engineer):
        go_to(LABELLERS_PAGE)
    else:
        spelling.speak_for(name)
        with literal.showing_errors():
            try:
                importlib.import_module(f"judging.ui.views.{name}").show()
            except StorageError as error:
                if not session.workbench().workspace.has_let_go(error) or st.session_state.get(
                    _MISSED
                ) == str(error):
                    raise
                st.session_state[_MISSED] = str(error)
                st.rerun()


if __name__ == "__main__":
    run()
