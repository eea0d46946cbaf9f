"""How a page names the options and actions in a message: by its own fields and buttons."""

import re

import streamlit as st

from judging.errors import Action, Option, worded
from judging.evaluation.settings import DECLARED
from judging.ui import uploads

_PLACE = "spelling.place"
_SETTINGS = {name: f"“{about.label}”" for name, (_, about) in DECLARED.items() if about.label} | {
    "grade_words": "the labels of “Grade scale”",
    "no_weighted": "no tick at “Weight queries by traffic”",
    "reuse": f"“{DECLARED['pool'][1].label}”",
}
# These come up beside the file that needs them.
_READING = {"column": "“Change columns”", "encoding": "“Text encoding”", "header_row": "“Header row”"}
_DOCUMENTS = {
    "image": "“Picture column”",
    "pictures": "“Pictures, as a zip”",
    "run_names": "another file name",
    "show": "“Displayed fields”",
    "text": "“Text columns”",
}
_ENGINE = {"concurrency": "“Requests at once”", "k": "“Results a query”", "rate": "“Requests a second”"}
_MODEL = {"model": "“Model”", "url": "“Server URL”"}
# Each place's fields, and how to find it from elsewhere. An option that this place lacks is the first other's.
_FORMS: dict[str, tuple[str, dict[str, str]]] = {
    "settings": ("under “Settings” on the Compare page", _SETTINGS),
    "changes": (
        "under “Add or drop” on the Compare page",
        _READING
        | _DOCUMENTS
        | {
            "candidate_docs": "“The new runs' own chunks”",
            "docs": "“More or corrected documents”",
            "keep_grades": "“Keep the grades of changed texts”",
            "queries": "“More or corrected queries”",
        },
    ),
    "new": (
        "under “New comparison” on the Compare page",
        _SETTINGS
        | _READING
        | _DOCUMENTS
        | _ENGINE
        | {
            "allow_other_run": "“Accept diff-only qrels made for other runs”",
            "baseline_docs": "“Baseline's own chunks”",
            "candidate_docs": "“Candidate's own chunks”",
            "docs": "the “Documents” field",
            "keep_depth": "“Results to keep”",
            "name": "the “Name” field",
            "order_by": "“Order results by”",
            "parent_separator": "“Parent separator”",
            "qrels": "the “Base qrels” field",
            "queries": "the “Queries” field",
            "unit": "“Judge by”",
            "version": "the “Version name” field",
        },
    ),
    "answers": (
        "under “Compare answers” on the Compare page",
        {
            "column": "“Columns with other names”",
            "docs": "“Texts for passages that have only ids (optional)”",
            "encoding": "“Text encoding”",
            "name": "“Name of the comparison”",
            "queries": "“Questions (optional)”",
        },
    ),
    "erasing": (
        "under “Erase texts” on the Compare page",
        {"doc": "“Document ids, one a line”", "query": "“Query ids, one a line”"},
    ),
    "gate": (
        "on the Gate page",
        {
            "candidate": "“Candidate”",
            "comparison": "“Comparison”",
            "config": "“Gate file”",
            "corpus": "“Corpus”",
            "override": "“As an override” and a “Reason”",
            "qrels": "“Exported labels”",
            "run": "“Run folder”",
        },
    ),
    "tune": (
        "on the Tune page",
        _READING
        | _ENGINE
        | {
            "budget": "“Budget”",
            "grid": "several values in “Settings to try”",
            "holdout": "“Holdout”",
            "name": "“Name”",
            "queries": "“Queries”",
            "range": "“Ranges”",
            "trials": "“Trials”",
        },
    ),
    "pregrade": (
        "on the Pregrade page",
        _MODEL
        | {
            "concurrency": "“Requests at a time”",
            "cross_encoder": "“Cross-encoder”",
            "labeller": "“Keep its grades as”",
            "max_chars": "“Characters of a document”",
            "prompt": "“Prompt”",
        },
    ),
    "review": (
        "on the Review page",
        {"name": "“Name”", "take_settings": "a tick at “Take the bundle's settings and texts”"},
    ),
    "versions": (
        "on the Versions page",
        _READING
        | {
            "ignore_extra": "a tick at “Leave out other pairs”",
            "limit": "“How many pairs”",
            "overwrite": "“Take all of the file's grades” below",
            "version": "the “Version name” field",
            "with_base": "“Include the base qrels”",
        },
    ),
    "queries": (
        "on the Queries page",
        _READING
        | _MODEL
        | {
            "examples": "“Real queries, if you have any”",
            "min_count": "“Fewest searches”",
            "n": "a number of queries",
        },
    ),
    "embeddings": (
        "on the Embeddings page",
        {
            "allow_mixed_qrels": "“Accept audits whose qrels or k differ”",
            "baseline": "“Baseline audit”",
            "corpus": "“Corpus vectors”",
            "doc_ids": "“Document ids”",
            "docs": "“Document texts”",
            "include_low_confidence": "“Keep pairs that chance could explain”",
            "k": "“k”",
            "qrels": "“Qrels”",
            "queries": "“Query vectors”",
            "query_ids": "“Query ids”",
            "ranked": "“Index results”",
        },
    ),
}
# By the keys of an engine file.
_ENGINE_KEYS = {
    "ca_file": "“Private authority's certificate”",
    "escape": "“Quotes and operators in queries”",
    "hits": "“Path to the results”",
    "id": "“Id”",
    "settings": "“Settings to try”",
    "text": "“Text”",
    "timeout": "“Timeout in seconds”",
    "title": "“Title”",
    "variants": "the variants",
}
# The rest, such as restoring a backup, can only be done by their commands.
_PLACES = {
    "add": "“Add or drop” on the Compare page",
    "bundle import": "“Import” on the Review page",
    "compare": "“New comparison” on the Compare page",
    "configure": "“Settings” on the Compare page",
    "delete": "“Delete” on the Compare page",
    "erase": "“Erase texts” on the Compare page",
    "export": "“Download” on the Versions page",
    "gate": "the Gate page",
    "grade": "“Grade offline” on the Versions page",
    "promote": "“Promote” on the Versions page",
    "queries generate": "“From documents” on the Queries page",
    "queries sample": "“From a search log” on the Queries page",
    "queue": "the Judge page",
    "report": "the Results page",
    "review": "the Review page",
    "reuse": "the button that reuses grades, on the Compare page",
    "ship": "“Record the ship” on the Gate page",
}


def speak_for(place: str) -> None:
    """Says which form or page the messages from here on stand in."""
    st.session_state[_PLACE] = place


def _field(option: Option) -> tuple[str, str] | None:
    """Its name, and where it is if that is not here."""
    here = st.session_state.get(_PLACE)
    for place in sorted(_FORMS, key=lambda place: place != here):
        where, fields = _FORMS[place]
        if field := fields.get(option.name):
            # A value in capitals only stands for one.
            value = "" if option.value is None or option.value.isupper() else f" ({option.value})"
            return field + value, "" if place == here else f" {where}"
    return None


def _spell(remedy: Option | Action) -> str:
    if isinstance(remedy, Option):
        return "".join(_field(remedy) or f"{remedy} on the command line")
    options = [_field(one) for one in remedy.arguments if isinstance(one, Option)]
    if remedy.name not in _PLACES or None in options:
        return str(remedy)
    names = [option[0] for option in options if option]
    return _PLACES[remedy.name] + (f", with {' and '.join(names)}" if names else "")


def for_page(message: str) -> str:
    """Without the temporary folders that uploads lie in, too."""
    return uploads.without_folders(worded(message, _spell))


def for_engine_form(message: str) -> str:
    """An engine's messages name the keys of its file, which the form fills in."""
    return re.sub(
        r"`(\w+):[ \w]*`",
        lambda key: _ENGINE_KEYS.get(key[1], f"{key[0]} in an engine file, on the command line"),
        for_page(message),
    )
