"""The [claims] of a study file are read here, and each is expanded into its cases.

A claim selects results by keys, such as `score`, `time` or an axis of the study. It has one case
for each combination of the labels that it lists, or that it leaves open.
"""

import itertools
import math
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from sweep.catalog.measures import CLASSIFIER, MEASURES, THRESHOLDS, measures
from sweep.catalog.values import (
    LARGEST,
    Invalid,
    abridged,
    as_list,
    folded,
    lower_keys,
    number,
    one_line,
    one_of,
    parse_label,
    parse_value,
    require_known_keys,
    suggest,
    unquoted,
)
from sweep.catalog.variables import ANALYSES, INTERACTION_TYPES, labels
from sweep.study.claim import Case, Cell, Claim
from sweep.study.entries import Mistakes, flatten, named_tables
from sweep.study.settings import SETTINGS, plain
from sweep.study.study import Study, coordinate_name, parse, parse_times, show_time

Selection = dict[str, list[Any]]  # For each key, its labels. Each label makes a case.

MAX_CASES = 1000
# A claim that leaves out one of these keys gets these labels. One that leaves out the score gets
# F1, and one that leaves out any other key gets all of that key's labels.
_DEFAULT_LABELS: Selection = {
    "rule": ["either"],
    "interaction_type": [name for name, arcs in INTERACTION_TYPES.items() if any(arcs)],
    **{dimension: [choices[0]] for dimension, choices in CLASSIFIER.items()},
    "threshold": [THRESHOLDS[0]],
}
_POSITIVE = number(0, exclusive=True)


class _Averaged(tuple[Any, ...]):
    """These labels make one case together, as in { mean = [175, 200] } or { pool = "all" }."""


def read_claims(
    file: str, section: Any, study: Study, overridden: Collection[str], mistakes: Mistakes
) -> tuple[Claim, ...]:
    """Return the valid claims of a [claims] section, and add the others to `mistakes`.

    `overridden` has the keys of --set. A claim stays valid if one of those has taken away its
    time, its estimator or its analysis; it then has no results.
    """
    reader = _ClaimReader(study, overridden)
    claims = []
    for name, table in named_tables(file, "claims", section, "each", mistakes).items():
        try:
            claims.append(reader.read(name, table))
        except Invalid as error:
            mistakes.add(f"{file} [claims.{name}]: {error}")
    return tuple(claims)


class _ClaimReader:
    """The reader knows the keys and labels that the claims of one study may use."""

    def __init__(self, study: Study, overridden: Collection[str]) -> None:
        self._overridden = overridden
        self._axes = {coordinate_name(axis).lower(): axis for axis in study.axes}
        # These keys choose scenarios. A scenario's place has its label for each of them.
        self._scenario_keys = ("scenario", *self._axes)
        self._scenario_at = {
            (scenario.name, *map(scenario.along, study.axes)): scenario.label
            for scenario in study.scenarios
        }

        scores = measures(ANALYSES if "analyses" in overridden else study.analyses)
        dimensions = labels(ANALYSES) | CLASSIFIER | {"threshold": THRESHOLDS}
        in_use = {name for measure in scores.values() for name in measure.dims}
        # These keys choose among the results of one scenario.
        self._result_labels: Selection = {
            "time": list(study.times),
            "estimator": [method.label for method in study.estimators],
            **{name: list(choices) for name, choices in dimensions.items() if name in in_use},
        }
        self._labels: Selection = {
            **{
                key: list(dict.fromkeys(place[n] for place in self._scenario_at))
                for n, key in enumerate(self._scenario_keys)
            },
            **self._result_labels,
            "score": list(scores),
        }

    def read(self, name: str, given: Mapping[str, Any]) -> Claim:
        """Return the claim that a table states, or raise `Invalid` for its first mistake."""
        table = parse_value("the claim", given, lower_keys)
        require_known_keys(
            table, ("says", "of", "minus", "above", "below", "within"), "{} is not part of a claim"
        )
        of = self._selection("of", table.get("of", {}))
        minus = self._selection("minus", table.get("minus", {}))
        if "minus" in table and {len(chosen) for chosen in minus.values()} != {1}:
            raise Invalid(
                f"minus = {abridged(table['minus'])} must name one baseline",
                'give one label for each key that differs, like { scenario = "base" }',
            )
        baseline = {key: chosen[0] for key, chosen in minus.items()}
        cases = self._cases(self._completed(of, minus), baseline)
        says = parse_value("says", table.get("says", ""), one_line)
        return Claim(parse_value("the name", name, parse_label), says, *_range(table), cases)

    def _completed(self, of: Selection, minus: Selection) -> Selection:
        """Return the selection `of`, with labels for each key that it leaves out."""
        defaults = {
            key: some for key, some in _DEFAULT_LABELS.items() if key in self._result_labels
        }
        selection = self._labels | defaults | {"score": ["f1"]} | of
        scores = selection["score"] + minus.get("score", [])
        for key in self._result_labels:
            if not any(key in MEASURES[score].dims for score in scores):
                if key in of or key in minus:
                    raise Invalid(
                        f"{scores[0]} has no {key}", f"remove {key}, or choose another score"
                    )
                selection[key] = selection[key][:1]  # More labels would only repeat each case.
        return selection

    def _cases(self, selection: Selection, baseline: dict[str, Any]) -> tuple[Case, ...]:
        """Return a case for each combination of labels, except for the baseline itself."""
        if math.prod(map(len, selection.values())) > MAX_CASES:
            raise Invalid(f"it has over {MAX_CASES} cases", "name more labels in `of`")
        varying = [key for key in selection if len(selection[key]) > 1]
        cases = []
        for combination in itertools.product(*selection.values()):
            at = dict(zip(selection, combination, strict=True))
            name = ", ".join(f"{key}={_show_label(key, at[key])}" for key in varying)
            if not baseline:
                cases.append(Case(name, (self._cell(at),)))
            elif at | baseline != at:
                cases.append(Case(name, (self._cell(at), self._cell(at | baseline))))
        if not cases:
            raise Invalid("it compares something with itself", "change `of` or `minus`")
        return tuple(cases)

    def _cell(self, at: Mapping[str, Any]) -> Cell:
        """Return the results that one label for each key selects."""
        measure = MEASURES[at["score"]]
        times = _members(at["time"])
        if measure.pooled and len(times) > 1:
            raise Invalid(f"{at['score']} takes no mean over times", "name one time, or a list")
        places = itertools.product(*(_members(at[key]) for key in self._scenario_keys))
        return Cell(
            score=at["score"],
            scenarios=tuple(self._scenario_at[place] for place in places),
            times=times,
            labels=tuple((key, at[key]) for key in sorted(measure.dims) if key != "time"),
        )

    def _selection(self, part: str, given: Any) -> Selection:
        """Parse the table of `of` or `minus`. `part` says which of the two it is."""
        if not isinstance(given, Mapping):
            raise Invalid(
                f"{part} = {abridged(given)} must be a table", 'write { scenario = "base" }'
            )
        selection = {}
        for name, value in flatten(given):
            # Undo what `flatten` makes of time = { mean = [...] }, which is the key time.mean.
            if name.rpartition(".")[2] in ("mean", "pool"):
                name, _, kind = name.rpartition(".")
                value = {kind: value}
            key = coordinate_name(name)
            if key not in self._labels:
                raise Invalid(
                    f"{part}.{name} is not a dimension of this study", suggest(key, self._labels)
                )
            # An empty list is itself a label, as in inference.adjust = [].
            selection[key] = [
                parse_value(f"{part}.{key}", one, partial(self._label_or_average, key))
                for one in as_list(value) or [value]
            ]
        return selection

    def _label_or_average(self, key: str, given: Any) -> Any:
        """Parse one label of a key, or a mean or a pool of several."""
        if not (isinstance(given, Mapping) and list(given) in (["mean"], ["pool"])):
            return self._label(key, given)
        if key not in (["time"] if "mean" in given else self._scenario_keys):
            raise Invalid("is not allowed", "only time takes a mean, and scenarios and axes a pool")
        (listed,) = given.values()
        if str(listed).lower() == "all":
            return _Averaged(self._labels[key])
        members = [self._label(key, one) for one in as_list(listed)]
        if not members or len(set(members)) < len(members):
            raise Invalid("must list some labels, each once", 'or write "all"')
        return _Averaged(members)

    def _label(self, key: str, given: Any) -> Any:
        """Parse one label of a key."""
        known = self._labels[key]
        if key == "score":
            return _score(given, known)
        if key == "threshold" and key in self._result_labels:
            return _POSITIVE(given)  # Any threshold can be tested, not only the usual ones.
        if key == "time":
            value = parse_times([given])[0]
        elif key in self._result_labels and key not in ("estimator", "distance"):
            return one_of(*known)(given)
        else:
            value = parse(self._axes[key], given) if self._axes.get(key) in SETTINGS else given

        may_be_missing = key in ("time", "estimator") and f"{key}s" in self._overridden
        if value not in known and not may_be_missing:
            raise Invalid(
                "is not in this study", suggest(str(given), [_show_label(key, x) for x in known])
            )
        return parse_label(value) if key == "estimator" else value


def _score(given: Any, known: list[str]) -> Any:
    """Parse the name of a score. If it needs an analysis that the study lacks, say which."""
    for analysis in ANALYSES:
        if folded(given) not in known and folded(given) in measures(["graph", analysis]):
            raise Invalid("is not computed by this study", f'add analyses = ["{analysis}"]')
    return one_of(*known)(given)


def _range(table: Mapping[str, Any]) -> tuple[float | None, float | None]:
    """Return the lower and upper ends of the range that a claim expects. An open end is None."""
    if "within" in table and table.keys().isdisjoint(("above", "below")):
        margin = parse_value("within", table["within"], _POSITIVE)
        return -margin, margin
    ends = {
        side: parse_value(side, table[side], number(-LARGEST))
        for side in ("above", "below")
        if side in table
    }
    if "within" in table or not ends or ends.get("above", -math.inf) >= ends.get("below", math.inf):
        raise Invalid(
            "it must say where the result lies, in a range that is not empty",
            "give `above`, `below`, both, or else `within`",
        )
    return ends.get("above"), ends.get("below")


def _members(chosen: Any) -> tuple[Any, ...]:
    """Return the labels of a mean or a pool, or else the one label that was chosen."""
    return tuple(chosen) if isinstance(chosen, _Averaged) else (chosen,)


def _show_label(key: str, value: Any) -> str:
    if isinstance(value, _Averaged):
        return f"{'mean' if key == 'time' else 'pool'} of {len(value)}"
    return show_time(value) if key == "time" else unquoted(plain(value))
