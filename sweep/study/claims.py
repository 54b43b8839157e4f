"""Reading [claims]: each names what is measured, and where that should lie."""

import itertools
import math
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from sweep.catalog.values import (
    LARGEST,
    Invalid,
    Parser,
    brief,
    label,
    lower_keys,
    number,
    suggest,
    unquoted,
    word,
)
from sweep.catalog.variables import BY_TYPE, INTERACTION_TYPES, MEASURES, RULES, VARIABLES
from sweep.study.claim import Case, Cell, Claim
from sweep.study.entries import Mistakes, flatten
from sweep.study.settings import SETTINGS, plain
from sweep.study.study import Study, coordinate_name, one_line, parse, parse_times, show_time

MAX_CASES = 1000
_PARTS = ("says", "of", "minus", "above", "below", "within")
_UNLESS_NAMED = {
    "score": ["f1"],
    "rule": ["either"],
    "interaction_type": [name for name, arcs in INTERACTION_TYPES.items() if any(arcs)],
}
Selection = dict[str, list[Any]]  # For each key, the labels that each make a case.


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
        self._known: Selection = dict(zip(("scenario", *self._axes), places, strict=True)) | {
            "time": [(time,) for time in study.times],
            "estimator": [method.label for method in study.estimators],
            "rule": list(RULES),
            "interaction_type": list(INTERACTION_TYPES),
            "score": list(MEASURES),
        }
        self._unchecked = {key for key in ("time", "estimator") if f"{key}s" in overridden}

    def claim(self, name: str, given: Mapping[str, Any]) -> Claim:
        table = _parsed("the claim", given, lower_keys)
        if unknown := [key for key in table if key not in _PARTS]:
            raise Invalid(f"{unknown[0]} is not part of a claim", suggest(unknown[0], _PARTS))
        of = self._selection("of", table.get("of", {}))
        minus = self._selection("minus", table["minus"]) if "minus" in table else None
        if minus is not None and (not minus or any(len(labels) > 1 for labels in minus.values())):
            raise Invalid(
                f"minus = {brief(table['minus'])} must name one baseline",
                'give one label for each key that differs, like { scenario = "base" }',
            )

        # What `of` leaves open makes a case for each label, unless the score has no such dimension.
        choices = self._known | _UNLESS_NAMED | of
        scores = [*choices["score"], *(minus or {}).get("score", [])]
        for dim in ("time", "estimator", "rule", "interaction_type"):
            if not any(dim in _dims(score) for score in scores):
                if dim in of or dim in (minus or {}):
                    raise Invalid(
                        f"{scores[0]} has no {dim}", f"remove {dim}, or choose another score"
                    )
                choices[dim] = choices[dim][:1]
        if math.prod(map(len, choices.values())) > MAX_CASES:
            raise Invalid(f"it has over {MAX_CASES} cases", "name more labels in `of`")
        cases = []
        for labels in itertools.product(*choices.values()):
            first = dict(zip(choices, labels, strict=True))
            second = [first | {key: labels[0] for key, labels in minus.items()}] if minus else []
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
        scenario = self._scenarios[tuple(at[key] for key in ("scenario", *self._axes))]
        return Cell(
            at["score"], scenario, at["time"], at["estimator"], at["rule"], at["interaction_type"]
        )

    def _selection(self, part: str, given: Any) -> Selection:
        if not isinstance(given, Mapping):
            raise Invalid(f"{part} = {brief(given)} must be a table", 'write { scenario = "base" }')
        selection = {}
        for written, value in flatten(given):
            key, value = (
                ("time", {"mean": value})
                if written == "time.mean"
                else (coordinate_name(written), value)
            )
            if written.endswith(".mean") and key != "time":
                raise Invalid(f"{part}.{written} is not allowed", "only time takes a mean")
            if key not in self._known:
                raise Invalid(
                    f"{part}.{written} is not a dimension of this study", suggest(key, self._known)
                )
            labels = value if isinstance(value, list) and value else [value]
            selection[key] = [
                _parsed(f"{part}.{key}", x, partial(self._label, key)) for x in labels
            ]
        return selection

    def _label(self, key: str, given: Any) -> Any:
        known = self._known[key]
        if key in ("rule", "interaction_type", "score"):
            return word(*known)(given)
        if key == "time":
            times = (
                given["mean"] if isinstance(given, Mapping) and [*given] == ["mean"] else [given]
            )
            value = parse_times(times)
            is_known = all((time,) in known for time in value)
        else:
            value = parse(self._axes[key], given) if self._axes.get(key) in SETTINGS else given
            is_known = value in known
        if not is_known and key not in self._unchecked:
            raise Invalid(
                "is not in this study", suggest(str(given), (_text(key, x) for x in known))
            )
        return label(value) if key == "estimator" else value


def _dims(score: str) -> tuple[str, ...]:
    return VARIABLES["recovery" if score in BY_TYPE else score].dims


def _text(key: str, value: Any) -> str:
    if key == "time":
        return show_time(value[0]) if len(value) == 1 else f"mean of {len(value)}"
    return unquoted(plain(value))
