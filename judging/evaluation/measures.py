"""Retrieval measures. A run is joined to its grades once, for every measure.

They agree with trec_eval's, except that RBP is binary and a negative grade is judged.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from judging.errors import JudgingError, unknown_name

Lists: TypeAlias = Mapping[str, Sequence[str]]
Grades: TypeAlias = Mapping[str, Mapping[str, float]]
Floats: TypeAlias = NDArray[np.float64]

# For rounding errors: in floats, 0.588 - 0.6 is less than -0.012.
EPSILON = 1e-9
MAX_CUTOFF = 10_000

GAINS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda grades: grades,
    "exponential": lambda grades: np.exp2(grades) - 1,
    # Amazon's Shopping Queries data set (Reddy et al., 2022): irrelevant, complement, substitute and exact.
    "esci": lambda grades: np.interp(grades, (0, 1, 2, 3), (0, 0.01, 0.1, 1)),
}


@dataclass(frozen=True)
class Scoring:
    gain: str = "linear"
    relevant_from: float = 1

    def __post_init__(self) -> None:
        if self.gain not in GAINS:
            raise unknown_name("gain", self.gain, GAINS)
        if not 0 < self.relevant_from < np.inf:
            raise JudgingError(f"The lowest relevant grade must be above 0, not {self.relevant_from:g}.")

    def gains(self, grades: Floats) -> Floats:
        """Negative and missing (NaN) grades give no gain."""
        return GAINS[self.gain](np.fmax(grades, 0))

    def __str__(self) -> str:
        return f"{self.gain} gain, relevant from grade {self.relevant_from:g}"


DEFAULT_SCORING = Scoring()


@dataclass(frozen=True)
class GradedLists:
    """Ranked lists joined to their grades. The last axis is the rank; any axes may lead it."""

    gains: Floats
    relevant: NDArray[np.bool_]
    judged: NDArray[np.bool_]
    # The query's best gains, highest first, whether the run found them or not.
    ideal_gains: Floats
    relevant_count: Floats
    retrieved_count: Floats


def discounts(depth: int) -> Floats:
    return 1 / np.log2(np.arange(2, depth + 2, dtype=np.float64))


def dcg(gains: Floats, k: int) -> Floats:
    top = gains[..., :k]
    return top @ discounts(top.shape[-1])


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.inf)


def _hits(lists: GradedLists, k: int) -> Floats:
    return lists.relevant[..., :k].astype(np.float64)


def _ranks(hits: Floats) -> Floats:
    return np.arange(1, hits.shape[-1] + 1, dtype=np.float64)


def _ndcg(lists: GradedLists, measure: "Measure") -> Floats:
    return _share(dcg(lists.gains, measure.k), dcg(lists.ideal_gains, measure.k))


def _recall(lists: GradedLists, measure: "Measure") -> Floats:
    return _share(_hits(lists, measure.k).sum(axis=-1), lists.relevant_count)


def _average_precision(lists: GradedLists, measure: "Measure") -> Floats:
    hits = _hits(lists, measure.k)
    return _share((hits * hits.cumsum(axis=-1) / _ranks(hits)).sum(axis=-1), lists.relevant_count)


def _judged(lists: GradedLists, measure: "Measure") -> Floats:
    judged = lists.judged[..., : measure.k].sum(axis=-1, dtype=np.float64)
    return _share(judged, np.minimum(lists.retrieved_count, measure.k))


def _every_hit(lists: GradedLists, measure: "Measure") -> Floats:
    hits, family = _hits(lists, measure.k), FAMILIES[measure.family]
    # Divided last, so that three hits in ten make exactly 0.3.
    return hits @ family.weight(_ranks(hits), measure) / family.divisor(measure)


def _first_hit(lists: GradedLists, measure: "Measure") -> Floats:
    hits = _hits(lists, measure.k)
    return np.asarray((hits * measure.weights(_ranks(hits))).max(axis=-1, initial=0))


# The ways in which a score is made of grades. `core.bounds` has a formula for each.
FORMS: dict[str, Callable[[GradedLists, "Measure"], Floats]] = {
    "ndcg": _ndcg,
    "recall": _recall,
    "average precision": _average_precision,
    "judged": _judged,
    "every hit": _every_hit,
    "first hit": _first_hit,
}


@dataclass(frozen=True)
class Parameter:
    """Named as ir_measures names it."""

    expected: str
    # Gives None for a value that does not fit.
    read: Callable[[str], float | str | None]
    # None leaves it to the `Scoring`.
    default: float | None = None


def _number_below(ceiling: float) -> Callable[[str], float | None]:
    return lambda text: (
        float(text) if re.fullmatch(r"[0-9]{0,3}\.?[0-9]{1,6}", text) and 0 < float(text) < ceiling else None
    )


_DCG_GAINS = {"log2": "linear", "exp-log2": "exponential"}
_DCG = Parameter("log2 or exp-log2", lambda text: text if text in _DCG_GAINS else None)
_REL = Parameter("the lowest relevant grade, above 0", _number_below(1_000))
_PERSISTENCE = Parameter("a persistence between 0 and 1", _number_below(1), 0.8)


@dataclass(frozen=True)
class Family:
    form: str
    # What trec_eval, ir_measures, MTEB and sentence-transformers call it.
    other_names: tuple[str, ...] = ()
    parameters: Mapping[str, Parameter] = field(default_factory=lambda: {"rel": _REL})
    # For the forms that count hits: what one is worth at each rank, and what the score is then divided by.
    weight: Callable[[Floats, "Measure"], Floats] = lambda ranks, measure: np.ones_like(ranks)
    divisor: Callable[["Measure"], float] = lambda measure: 1
    needs_cutoff: bool = True


FAMILIES = {
    "ndcg": Family("ndcg", ("ndcg_cut",), {"dcg": _DCG}),
    "recall": Family("recall", ("r",)),
    "precision": Family("every hit", ("p", "prec"), divisor=lambda measure: measure.k),
    "mrr": Family("first hit", ("rr", "recip_rank"), weight=lambda ranks, measure: 1 / ranks),
    "map": Family("average precision", ("ap", "map_cut")),
    "hit_rate": Family("first hit", ("success", "accuracy", "hit", "hitrate")),
    "judged": Family("judged", parameters={}),
    "rbp": Family(
        "every hit",
        parameters={"p": _PERSISTENCE, "rel": _REL},
        weight=lambda ranks, measure: measure["p"] ** (ranks - 1),
        divisor=lambda measure: 1 / (1 - measure["p"]),
        needs_cutoff=False,
    ),
}

_IN_BRACKETS = re.compile(r"\(([^()]*)\)")


def family_and_cutoff(name: str) -> tuple[str, str]:
    """Of `ndcg@10`, `P(rel=2)@5`, `P_5`, `ndcg_cut.10` or `recall_at_100`. Neither part is checked."""
    family, at, cutoff = (part.strip() for part in _IN_BRACKETS.sub("", name.lower(), 1).partition("@"))
    if not at and (found := re.fullmatch(r"(.+?)(?:_at_|[_.])([0-9]+)", family)):
        family, cutoff = found.groups()
    family = re.sub(r"[- ]", "_", family)
    return next((own for own, one in FAMILIES.items() if family in one.other_names), family), cutoff


@dataclass(frozen=True)
class Measure:
    family: str
    k: int
    # The parameters that are not at their defaults, in the order of their names.
    given: tuple[tuple[str, float | str], ...] = ()

    @classmethod
    def parse(cls, name: str, depth: int = 10) -> "Measure":
        """One that needs no cutoff, and names none, goes down to `depth`."""
        family, cutoff = family_and_cutoff(name)
        brackets = _IN_BRACKETS.search(name.lower())
        pairs = [one.partition("=") for one in (brackets[1] if brackets else "").split(",") if one.strip()]
        given = {key.strip(): value.strip(" '\"") for key, _, value in pairs}
        if len(given) < len(pairs) or (cutoff and "cutoff" in given):
            raise JudgingError(f"Measure {name!r} gives a parameter twice. Keep one.")
        cutoff = given.pop("cutoff", cutoff)
        if family in FAMILIES and not (cutoff or "@" in name or FAMILIES[family].needs_cutoff):
            cutoff = str(depth)
        valid_cutoff = re.fullmatch(r"[0-9]{1,9}", cutoff) and 1 <= int(cutoff) <= MAX_CUTOFF
        if family not in FAMILIES:
            k = cutoff if valid_cutoff else 10
            raise unknown_name("measure", name.lower(), (f"{known}@{k}" for known in FAMILIES))
        measure = cls(family, int(cutoff) if valid_cutoff else 10, _read_parameters(name, family, given))
        if not valid_cutoff:
            raise JudgingError(f"Measure {name!r} needs a cutoff from 1 to {MAX_CUTOFF:,}, as in {measure}.")
        return measure

    def __str__(self) -> str:
        spelt = (f"{key}={_spelt(value)}" for key, value in self.given)
        return f"{self.family}({','.join(spelt)})@{self.k}" if self.given else f"{self.family}@{self.k}"

    def __getitem__(self, parameter: str) -> Any:
        return dict(self.given).get(parameter, FAMILIES[self.family].parameters[parameter].default)

    def scoring(self, usual: Scoring) -> Scoring:
        """Its own parameters come first."""
        given: dict[str, Any] = dict(self.given)
        return Scoring(
            _DCG_GAINS.get(given.get("dcg", ""), usual.gain), given.get("rel", usual.relevant_from)
        )

    def weights(self, ranks: Floats) -> Floats:
        """What a relevant document adds at each rank. An infinite rank is one outside the list."""
        family = FAMILIES[self.family]
        return np.where(np.isfinite(ranks), family.weight(ranks, self), 0) / family.divisor(self)

    def of(self, lists: GradedLists) -> Floats:
        """`lists` must have been joined under the measure's own `scoring`."""
        return FORMS[FAMILIES[self.family].form](lists, self)


def _spelt(value: float | str) -> str:
    return value if isinstance(value, str) else np.format_float_positional(value, trim="-")


def _read_parameters(name: str, family: str, given: Mapping[str, str]) -> tuple[tuple[str, float | str], ...]:
    declared, values = FAMILIES[family].parameters, []
    for key, text in sorted(given.items()):
        if key not in declared:
            takes = f"takes {' and '.join(declared)}" if declared else "takes none"
            raise JudgingError(
                f"Measure {name!r} has the parameter {key!r}, and {family} {takes}. Remove it."
            )
        if (value := declared[key].read(text)) is None:
            raise JudgingError(
                f"In the measure {name!r}, {key} must be {declared[key].expected}, not {text!r}."
            )
        if value != declared[key].default:
            values.append((key, value))
    return tuple(values)


def parse_measures(names: Iterable[str], depth: int = 10, uncut: int | None = None) -> tuple[Measure, ...]:
    """The named measures, each once; with no names, every family at `depth`.

    One that names no cutoff goes down to `uncut`, or else to `depth`.
    """
    listed = [names] if isinstance(names, str) else names
    named = tuple(dict.fromkeys(Measure.parse(name, uncut or depth) for name in listed))
    return named or tuple(Measure(family, depth) for family in FAMILIES)


def join(
    query_ids: Sequence[str], lists: Lists, grades: Grades, depth: int, scoring: Scoring = DEFAULT_SCORING
) -> GradedLists:
    """One row for each query. A query that the run lacks has an empty list."""
    count, tops = len(query_ids), [lists.get(query_id, ())[:depth] for query_id in query_ids]
    known = [grades.get(query_id, {}) for query_id in query_ids]
    retrieved = np.fromiter(map(len, tops), np.intp, count)
    listed = chain.from_iterable(
        map(row.get, top, repeat(np.nan)) for row, top in zip(known, tops, strict=True)
    )
    ranked = _matrix(np.arange(count).repeat(retrieved), np.fromiter(listed, np.float64), count, depth)

    given = np.fromiter(chain.from_iterable(row.values() for row in known), np.float64)
    rows = np.arange(count).repeat(np.fromiter(map(len, known), np.intp, count))[given > 0]
    positive = given[given > 0]
    best = _matrix(rows, positive[np.lexsort((-positive, rows))], count, depth)
    return GradedLists(
        gains=scoring.gains(ranked),
        relevant=ranked >= scoring.relevant_from,
        judged=~np.isnan(ranked),
        ideal_gains=scoring.gains(best),
        relevant_count=np.bincount(rows[positive >= scoring.relevant_from], minlength=count).astype(
            np.float64
        ),
        retrieved_count=retrieved.astype(np.float64),
    )


def _matrix(rows: NDArray[np.intp], values: Floats, count: int, depth: int) -> Floats:
    """Each row's first values in order, as wide as the deepest number needs, with NaN where there is none."""
    sizes = np.bincount(rows, minlength=count)
    columns = np.arange(len(rows)) - (sizes.cumsum() - sizes)[rows]
    kept = (columns < depth) & ~np.isnan(values)
    matrix = np.full((count, columns[kept].max(initial=0) + 1), np.nan)
    matrix[rows[kept], columns[kept]] = values[kept]
    return matrix


def evaluate(
    query_ids: Sequence[str],
    lists: Lists,
    grades: Grades,
    measures: Sequence[Measure],
    scoring: Scoring = DEFAULT_SCORING,
) -> dict[Measure, Floats]:
    """Each measure's value for each query, in the order of `query_ids`. Unjudged documents count as 0."""
    depth, own = max(measure.k for measure in measures), {one: one.scoring(scoring) for one in measures}
    graded = {one: join(query_ids, lists, grades, depth, one) for one in set(own.values())}
    return {measure: measure.of(graded[own[measure]]) for measure in measures}
