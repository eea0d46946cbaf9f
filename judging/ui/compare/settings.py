"""The fields for a comparison's settings, when it is made and later.

No number field has limits of its own: the browser would hold a wrong value back, and Save would store the old one.
"""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from judging.errors import counted
from judging.evaluation.scale import DEFAULT_SCALE, NAMED_SCALES, Scale
from judging.evaluation.settings import DECLARED, LABELLER, SCORING, TEAM, Changes, Settings, Texts
from judging.state.settings_check import FOR_ANSWERS
from judging.ui import forms, literal

_BASE_SCALE = "as the base qrels"
_OWN_SCALE = "your own"


def scope(current: Settings, key: str, queued: Mapping[str, int] | None = None) -> Changes:
    _, about = DECLARED["scope"]
    chosen = forms.kept(st.radio)(
        str(about.label),
        list(about.choices),
        list(about.choices).index(current.scope),
        key=f"{key}.scope",
        horizontal=True,
        captions=[
            f"{what}: {counted(queued[name], 'pair')}" if queued and name in queued else what
            for name, what in about.choices.items()
        ],
        help=about.help,
    )
    return {"scope": chosen}


def pool(current: Settings, key: str) -> Changes:
    return {"pool": _field("pool", current.pool, key)}


def others(current: Settings, key: str, *, is_new: bool = False) -> Changes:
    changes: Changes = {}
    for section, per_row in ((LABELLER, 1), (SCORING, 3), (TEAM, 2)):
        names = [name for name, (_, about) in DECLARED.items() if about.section == section and about.label]
        with st.expander(section):
            for start in range(0, len(names), per_row):
                for name, column in zip(names[start : start + per_row], st.columns(per_row), strict=False):
                    value = getattr(current, name)
                    if name == "gain" and isinstance(changes["scale"], Scale):
                        # A scale may bring a gain of its own, which the field then starts from.
                        value = current.gain_for(changes["scale"])
                    with column:
                        changes[name] = _field(name, value, key, is_new=is_new)
    return changes


def for_answers(current: Settings, key: str) -> Changes:
    names = [name for name, (_, about) in DECLARED.items() if name in FOR_ANSWERS and about.label]
    return {name: _field(name, getattr(current, name), key) for name in names}


def differing(current: Settings, changes: Changes) -> Changes:
    """A field that was left alone must not undo what is set elsewhere."""
    changed = {name: new for name, new in changes.items() if new != getattr(current, name)}
    return changed | ({"gain": changes.get("gain")} if "scale" in changed else {})


def _field(name: str, value: Any, form: str, *, is_new: bool = False) -> Any:
    kind, about = DECLARED[name]
    label, key = str(about.label), f"{form}.{name}"
    if kind is Scale:
        return _scale(label, value, form, is_new)
    if kind is bool:
        return forms.kept(st.checkbox)(label, value, key=key, help=about.help)
    if kind in (int, float):
        step = kind(about.step)
        return forms.kept(st.number_input)(
            label, value=kind(value), step=step, format="%g", key=key, help=about.help
        )
    if about.choices:
        names = list(about.choices)
        # With the value in its key, it starts again when that changes elsewhere.
        return forms.kept(st.selectbox)(
            label, names, names.index(value), about.choices.__getitem__, key=f"{key}.{value}", help=about.help
        )
    if kind == Texts:
        text = forms.kept(st.text_input)(
            label, " ".join(value), key=key, help=f"{about.help} Separate several with spaces."
        )
        return tuple(text.replace(",", " ").split())
    if about.metavar:
        # Left empty, it follows a default that other fields may change.
        return forms.kept(st.text_input)(label, key=key, placeholder=value, help=about.help).strip() or value
    return forms.kept(st.text_area)(label, value, key=key, placeholder=about.help)


def _scale(label: str, current: Scale, form: str, is_new: bool) -> Scale | str:
    names = [*[_BASE_SCALE] * is_new, *NAMED_SCALES, _OWN_SCALE]
    named = next((name for name, scale in NAMED_SCALES.items() if scale == current), _OWN_SCALE)
    start = 0 if is_new else names.index(named)
    name = forms.kept(st.radio)(label, names, start, key=f"{form}.scale", horizontal=True)
    if name == _BASE_SCALE:
        literal.caption("Without base qrels that show their scale, it is graded, from 0 to 3.")
        return DEFAULT_SCALE
    if name == _OWN_SCALE:
        return forms.kept(st.text_area)(
            "One level a line, as grade=label: meaning", str(current), key=f"{form}.levels"
        )
    literal.caption(str(NAMED_SCALES[name]).replace("=", "  "))
    # By its name, the usual scale counts as chosen, and so overrules the base's.
    return name if is_new and NAMED_SCALES[name] == DEFAULT_SCALE else NAMED_SCALES[name]
