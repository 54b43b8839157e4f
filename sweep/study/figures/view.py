"""What a figure shows. A study's [figures], the explorer's URL and `sweep.plot` all make one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urlencode

from sweep.catalog.plots import PLOTS, ROLES
from sweep.catalog.values import (
    Invalid,
    as_list,
    lower_keys,
    one_line,
    one_of,
    parse_value,
    suggest,
    unquoted,
)

NOTHING = "(none)"  # On a role that would otherwise get its usual dimension.
_PARTS = ("title", "plot", "score", *ROLES, "at", "baseline")


@dataclass(frozen=True)
class View:
    """A kind of plot, and the slice of a store to draw with it. It is text only."""

    plot: str = "means"
    # The dimension on each role. The roles are x, y, colour and facet.
    roles: Mapping[str, str] = field(default_factory=dict)
    # By dimension, `score` among them: one label, or if it is on a role, those to show.
    at: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    baseline: Mapping[str, str] = field(default_factory=dict)  # One dimension's label.
    title: str = ""

    @property
    def scores(self) -> tuple[str, ...]:
        """The scores shown: those that were chosen, or those that this kind of plot always has."""
        fixed = PLOTS[self.plot].scores
        return self.at.get("score", ()) if fixed is None else fixed

    @property
    def placed(self) -> dict[str, str]:
        """The roles that have a dimension."""
        return {role: name for role, name in self.roles.items() if name != NOTHING}

    @property
    def baseline_label(self) -> tuple[str, str]:
        """The dimension and the label of the baseline, in a view that has one."""
        return next(iter(self.baseline.items()))

    def holds(self, name: str) -> bool:
        """Say whether a dimension is held at one label, and so is on no role."""
        return name in self.at and name not in self.roles.values()

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "View":
        """Read a table like a study's. Whether the study has such labels is not checked yet."""
        table = {key.replace("color", "colour"): part for key, part in lower_keys(given).items()}
        if unknown := [key for key in table if key not in _PARTS]:
            remedy = f"{suggest(unknown[0], _PARTS)} (labels go in at = {{ NAME = LABEL }})"
            raise Invalid(f"{unknown[0]} is not part of a figure", remedy)
        parsed = {
            key: parse_value(key, part, _PARSERS.get(key, _dimension))
            for key, part in table.items()
        }
        at = parsed.get("at", {})
        if "score" in parsed:
            at["score"] = parsed["score"]
        roles = {role: parsed[role] for role in ROLES if role in parsed}
        plot = parsed.get("plot", "difference" if "baseline" in parsed else "means")
        return cls(plot, roles, at, parsed.get("baseline", {}), parsed.get("title", ""))

    def plain(self) -> dict[str, Any]:
        """Return the view as strict JSON, which `parse` reads back."""
        at = {name: list(labels) for name, labels in self.at.items()}
        parts = {"title": self.title, "plot": self.plot, **self.roles, "at": at}
        if self.baseline:
            parts["baseline"] = dict(self.baseline)
        return parts

    def query(self, **more: str) -> str:
        """Return the view as a URL's query, after any `more` parameters."""
        labels = [(f"at.{name}", label) for name, some in self.at.items() for label in some]
        labels += [(f"baseline.{name}", label) for name, label in self.baseline.items()]
        return urlencode([*more.items(), ("plot", self.plot), *self.roles.items(), *labels])

    @classmethod
    def from_query(cls, query: str) -> "View":
        """Read a URL's query. Parameters that are no part of a view are passed over."""
        table: dict[str, Any] = {}
        for key, values in parse_qs(query).items():
            part, _, name = key.partition(".")
            if name and part in ("at", "baseline"):
                table.setdefault(part, {})[name] = values
            elif key in ("plot", "score", *ROLES):
                table[key] = values if key == "score" else values[-1]
        return cls.parse(table)


def _dimension(given: Any) -> str:
    if not isinstance(given, str):
        raise Invalid("must name one dimension", 'write one like "hosts.count" or "estimator"')
    return given.strip().replace(".", "_") or NOTHING


def _labels(given: Any) -> tuple[str, ...]:
    labels = tuple(map(unquoted, as_list(given)))
    if not labels:
        raise Invalid("must not be empty")
    return labels


def _selection(given: Any) -> dict[str, tuple[str, ...]]:
    if not isinstance(given, Mapping):
        raise Invalid("must be a table", 'write one like { estimator = "spearman" }')
    return {_dimension(name): _labels(part) for name, part in _with_dotted_names(given)}


def _with_dotted_names(table: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    """Give a table's items. In TOML, hosts.count = 30 is a table within a table."""
    for name, part in table.items():
        if isinstance(part, Mapping) and "_" not in name and "." not in name:
            yield from ((f"{name}.{key}", value) for key, value in part.items())
        else:
            yield name, part


def _baseline(given: Any) -> dict[str, str]:
    chosen = _selection(given if isinstance(given, Mapping) else {"scenario": given})
    if sum(map(len, chosen.values())) != 1:
        raise Invalid("must give one label of one dimension", 'write { scenario = "base" }')
    return {name: label for name, (label,) in chosen.items()}


# The roles are the other parts, and each names a dimension.
_PARSERS: dict[str, Any] = {
    "title": one_line,
    "plot": one_of(*PLOTS),
    "score": _labels,
    "at": _selection,
    "baseline": _baseline,
}
