"""Reading [claims]: each names what is measured, and where that should lie."""

import itertools
import math
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from sweep.catalog.measures import CLASSIFIER, MEASURES, THRESHOLDS, measures
from sweep.catalog.values import (
    LARGEST,
    Invalid,
    Parser,
    brief,
    label,
    lower_keys,
    number,
    one_line,
    suggest,
    unquoted,
    word,
)
from sweep.catalog.variables import ANALYSES, INTERACTION_TYPES, labels
from sweep.study.claim import Case, Cell, Claim
from sweep.study.entries import Mistakes, flatten
from sweep.study.settings import SETTINGS, plain
from sweep.study.study import Study, coordinate_name, parse, parse_times, show_time

MAX_CASES = 1000
_PARTS = ("says", "of", "minus", "above", "below", "within")
_UNLESS_NAMED: dict[str, list[Any]] = {
    "score": ["f1"],
    "rule": ["either"],
    "interaction_type": [name for name, arcs in INTERACTION_TYPES.items() if any(arcs)],
    **{dim: list(choices[:1]) for dim, choices in CLASSIFIER.items()},
    "threshold": list(THRESHOLDS[:1]),
}
Selection = dict[str, list[Any]]  # For each key, the labels that each make a case.


class _Together(tuple[Any, ...]):
    """Labels that make one case."""


def read_claims(
    file: str, section: Any, study: Study, overridden: Collection[str], mistakes: Mistakes
) -> tuple[Claim, ...]:
    """`overridden` are the keys of --set, which may take away what a claim is about."""
    if not (isinstance(section, Mapping) and all(isinstance(t, Mapping) for t in section.values())):
        mistakes.add(
            f"{file}: claims = {brief(section)} must be tables; write [claims.NAME] above each"
        )
        return ()
    reader, claims = _Reader(study, overridden), []
    for name, table in section.items():
        try:
            claims.append(reader.claim(name, table))
        except Invalid as error:
            mistakes.add(f"{file} [claims.{name}]: {error}")
    return tuple(claims)


def _parsed(key: str, given: Any, parser: Parser) -> Any:
    try:
        return parser(given)
    except Invalid as error:
        raise Invalid(f"{key} = {brief(given)} {error}") from None


def _bounds(table: Mapping[str, Any]) -> tuple[float | None, float | None]:
    if "within" in table and table.keys().isdisjoint(("above", "below")):
        margin = _parsed("within", table["within"], number(0, exclusive=True))
        return -margin, margin
    ends = {k: _parsed(k, table[k], number(-LARGEST)) for k in ("above", "below") if k in table}
    if "within" in table or not ends or ends.get("above", -math.inf) >= ends.get("below", math.inf):
        raise Invalid(
            "it must say where the result lies, in a range that is not empty",
            "give `above`, `below`, both, or else `within`",
        )
    return ends.get("above"), ends.get("below")


class _Reader:
    def __init__(self, study: Study, overridden: Collection[str]) -> None:
        self._axes = {coordinate_name(axis).lower(): axis for axis in study.axes}
        self._scenarios = {
            (
                s.name,
                *(s.settings[a] if a in SETTINGS else s.position[a] for a in study.axes),
            ): s.label
            for s in study.scenarios
        }
        places = (list(dict.fromkeys(column)) for column in zip(*self._scenarios, strict=True))
        analyses = ANALYSES if "analyses" in overridden else study.analyses
        scores = measures(analyses)
        dims = labels(analyses) | CLASSIFIER | {"threshold": THRESHOLDS}
        used = {dim for measure in scores.values() for dim in measure.dims}
        self._within: Selection = {
            "time": list(study.times),
            "estimator": [method.label for method in study.estimators],
            **{dim: list(choices) for dim, choices in dims.items() if dim in used},
        }
        self._known: Selection = dict(zip(("scenario", *self._axes), places, strict=True))
        self._known |= self._within | {"score": list(scores)}
        self._unchecked = {key for key in ("time", "estimator") if f"{key}s" in overridden}

    def claim(self, name: str, given: Mapping[str, Any]) -> Claim:
        table = _parsed("the claim", given, lower_keys)
        if unknown := [key for key in table if key not in _PARTS]:
            raise Invalid(f"{unknown[0]} is not part of a claim", suggest(unknown[0], _PARTS))
        of = self._selection("of", table.get("of", {}))
        minus = self._selection("minus", table["minus"]) if "minus" in table else None
        if minus is not None and (not minus or any(len(some) > 1 for some in minus.values())):
            raise Invalid(
                f"minus = {brief(table['minus'])} must name one baseline",
                'give one label for each key that differs, like { scenario = "base" }',
            )

        # What `of` leaves open makes a case for each label, unless the score has no such dimension.
        usual = {
            key: _UNLESS_NAMED[key] for key in ("score", *self._within) if key in _UNLESS_NAMED
        }
        choices = self._known | usual | of
        scores = [*choices["score"], *(minus or {}).get("score", [])]
        for dim in self._within:
            if not any(dim in MEASURES[score].dims for score in scores):
                if dim in of or dim in (minus or {}):
                    raise Invalid(
                        f"{scores[0]} has no {dim}", f"remove {dim}, or choose another score"
                    )
                choices[dim] = choices[dim][:1]
        if math.prod(map(len, choices.values())) > MAX_CASES:
            raise Invalid(f"it has over {MAX_CASES} cases", "name more labels in `of`")
        cases = []
        for place in itertools.product(*choices.values()):
            first = dict(zip(choices, place, strict=True))
            second = [first | {key: some[0] for key, some in minus.items()}] if minus else []
            if second != [first]:  # A baseline is not compared with itself.
                words = (
                    f"{key}={_text(key, first[key])}" for key in choices if len(choices[key]) > 1
                )
                cases.append(Case(", ".join(words), tuple(map(self._cell, (first, *second)))))
        if not cases:
            raise Invalid("it compares something with itself", "change `of` or `minus`")
        says = _parsed("says", table.get("says", ""), one_line)
        return Claim(_parsed("the name", name, label), says, *_bounds(table), tuple(cases))

    def _cell(self, at: Mapping[str, Any]) -> Cell:
        measure = MEASURES[at["score"]]
        places = itertools.product(*(_members(at[key]) for key in ("scenario", *self._axes)))
        times = _members(at["time"])
        if measure.pooled and len(times) > 1:
            raise Invalid(f"{at['score']} takes no mean over times", "name one time, or a list")
        rest = sorted((dim, at[dim]) for dim in measure.dims if dim != "time")
        return Cell(at["score"], tuple(self._scenarios[p] for p in places), times, tuple(rest))

    def _selection(self, part: str, given: Any) -> Selection:
        if not isinstance(given, Mapping):
            raise Invalid(f"{part} = {brief(given)} must be a table", 'write { scenario = "base" }')
        selection = {}
        for written, value in flatten(given):
            name, _, way = written.rpartition(".")
            name, value = (name, {way: value}) if way in ("mean", "pool") else (written, value)
            if (key := coordinate_name(name)) not in self._known:
                raise Invalid(
                    f"{part}.{name} is not a dimension of this study", suggest(key, self._known)
                )
            each = value if isinstance(value, list) and value else [value]
            selection[key] = [_parsed(f"{part}.{key}", x, partial(self._case, key)) for x in each]
        return selection

    def _case(self, key: str, given: Any) -> Any:
        if not (isinstance(given, Mapping) and [*given] in (["mean"], ["pool"])):
            return self._label(key, given)
        ((way, some),) = given.items()
        if key not in (("time",) if way == "mean" else ("scenario", *self._axes)):
            raise Invalid("is not allowed", "only time takes a mean, and scenarios and axes a pool")
        if str(some).lower() == "all":
            return _Together(self._known[key])
        members = [self._label(key, x) for x in (some if isinstance(some, list) else [some])]
        if not members or len(set(members)) < len(members):
            raise Invalid("must list some labels, each once", 'or write "all"')
        return _Together(members)

    def _label(self, key: str, given: Any) -> Any:
        known = self._known[key]
        if key == "score" and (needed := _analysis_for(given, known)):
            raise Invalid("is not computed by this study", f'add analyses = ["{needed}"]')
        if key == "threshold" and key in self._within:
            return number(0, exclusive=True)(given)
        if key == "time":
            (value,) = parse_times([given])
        elif key in (*self._within, "score") and key not in ("estimator", "distance"):
            return word(*known)(given)
        else:
            value = parse(self._axes[key], given) if self._axes.get(key) in SETTINGS else given
        if value not in known and key not in self._unchecked:
            raise Invalid(
                "is not in this study", suggest(str(given), (_text(key, x) for x in known))
            )
        return label(value) if key == "estimator" else value


def _analysis_for(score: Any, known: list[str]) -> str | None:
    """The analysis that would add this score to those known."""
    name = str(score).strip().lower()
    return next((a for a in ANALYSES if name not in known and name in measures(["graph", a])), None)


def _members(case: Any) -> tuple[Any, ...]:
    return tuple(case) if isinstance(case, _Together) else (case,)


def _text(key: str, value: Any) -> str:
    if isinstance(value, _Together):
        return f"{'mean' if key == 'time' else 'pool'} of {len(value)}"
    return show_time(value) if key == "time" else unquoted(plain(value))
