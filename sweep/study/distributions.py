"""How a study describes values that are drawn at random."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from sweep.catalog.values import LARGEST, Invalid, Parser, is_number, lower_keys, suggest

Pair = tuple[float, float]
_FORMS = {
    "uniform": "[low, high]",
    "normal": "[mean, sd]",
    "lognormal": "[meanlog, sdlog]",
    "beta": "[a, b]",
    "bimodal": "[mean, sd]",
}
_RANGES = ("limits", "rescale")
_SUPPORT = {"lognormal": (0.0, math.inf), "beta": (0.0, 1.0)}
EVERYWHERE = (-math.inf, math.inf)
_SMALLEST = 1e-30
_SIZE = f"0, or from {_SMALLEST:g} to {LARGEST:g} in size"


@dataclass(frozen=True)
class Distribution:
    kind: str
    parameters: Pair
    limits: Pair = EVERYWHERE
    rescale: Pair | None = None

    @property
    def support(self) -> Pair:
        """The open interval in which draws lie, before any rescaling."""
        natural = self.parameters if self.kind == "uniform" else _SUPPORT.get(self.kind, EVERYWHERE)
        return max(natural[0], self.limits[0]), min(natural[1], self.limits[1])

    def plain(self) -> dict[str, Any]:
        table: dict[str, Any] = {self.kind: list(self.parameters)}
        if self.limits != EVERYWHERE:  # JSON has no infinity.
            table["limits"] = [end if math.isfinite(end) else str(end) for end in self.limits]
        if self.rescale:
            table["rescale"] = list(self.rescale)
        return table


Values = float | tuple[float, ...] | Distribution


def values(sign: str = "any", *, per_species: bool = True, most: float = math.inf) -> Parser:
    """A constant, a list or a distribution, whose sign is "any", "positive" or "not negative"."""

    def parse(given: Any) -> Values:
        parsed: Values
        if isinstance(given, Mapping):
            parsed = _distribution(lower_keys(given))
            lowest, highest = parsed.rescale or parsed.support
            # Only rescaling, or a range of no width, puts a draw on the lower end itself.
            reached = bool(parsed.rescale) or lowest == parsed.support[1]
        elif per_species and isinstance(given, list) and given and all(map(_is_modest, given)):
            parsed = tuple(value + 0.0 for value in given)
            lowest, highest, reached = min(parsed), max(parsed), True
        elif _is_modest(given):
            parsed = lowest = highest = given + 0.0
            reached = True
        else:
            forms = "a list with a number for each species, " * per_species
            raise Invalid(
                f"must be a number ({_SIZE}), {forms}or a distribution",
                "write one like { uniform = [0.1, 0.5] }",
            )
        if most < math.inf and (lowest < 0 or highest > most):
            remedy = "write 0.8 for 80%"
            if isinstance(parsed, Distribution):
                remedy = f"narrow it, or add limits = [0, {most:g}] to truncate it"
            raise Invalid(f"must always be from 0 to {most:g}", remedy)
        if sign != "any" and (lowest < 0 or (sign == "positive" and lowest == 0 and reached)):
            remedy = "raise the lowest value"
            if isinstance(parsed, Distribution) and not reached:
                remedy = "add limits = [0, inf] to truncate it"
            raise Invalid(f"must always be {sign}", remedy)
        return parsed

    return parse


def _is_modest(value: Any) -> bool:
    return is_number(value) and (value == 0 or _SMALLEST <= abs(value) <= LARGEST)


def _distribution(table: dict[str, Any]) -> Distribution:
    for key in table:
        if key not in (*_FORMS, *_RANGES):
            remedy = suggest(key, (*_FORMS, *_RANGES))
            raise Invalid(f"has {key}, which is not part of a distribution", remedy)
    kinds = [key for key in table if key in _FORMS]
    if len(kinds) != 1:
        raise Invalid("must name exactly one distribution", f"choose from {', '.join(_FORMS)}")
    (kind,) = kinds
    pairs = {key: _pair(key, pair) for key, pair in table.items()}
    first, second = pairs[kind]
    if kind == "beta" and min(first, second) <= 0:
        raise Invalid("has a shape that is not positive", "give beta = [a, b] with both above 0")
    if kind in ("normal", "lognormal", "bimodal") and second <= 0:
        raise Invalid("has a spread that is not positive", "for a constant, give just the number")
    if kind == "lognormal" and abs(first) + 6 * second > 60:
        raise Invalid("is too wide: |meanlog| + 6 sdlog must be at most 60", "both are logarithms")
    distribution = Distribution(
        kind, pairs[kind], pairs.get("limits", EVERYWHERE), pairs.get("rescale")
    )
    if "limits" in pairs and not _has_mass(distribution):
        raise Invalid("has limits that leave almost nothing to draw", "widen them")
    return distribution


def _pair(key: str, pair: Any) -> Pair:
    form = _FORMS.get(key, "[low, high]")
    open_ends = ("inf", "-inf", math.inf, -math.inf) if key == "limits" else ()
    if not (
        isinstance(pair, list)
        and len(pair) == 2
        and all(_is_modest(end) or end in open_ends for end in pair)
    ):
        raise Invalid(f"must give {key} two numbers ({_SIZE})", f"write {key} = {form}")
    first, second = float(pair[0]) + 0.0, float(pair[1]) + 0.0
    if form == "[low, high]" and first > second:
        raise Invalid(f"has {key} in the wrong order", f"write {key} = {form}")
    return first, second


def _has_mass(distribution: Distribution) -> bool:
    (low, high), (centre, spread) = distribution.support, distribution.parameters
    if low >= high or distribution.kind in ("uniform", "beta"):
        return low < high
    if distribution.kind == "lognormal":
        low, high = math.log(low) if low else -math.inf, math.log(high)
    means = (centre, -centre) if distribution.kind == "bimodal" else (centre,)
    parts = [NormalDist(mean, spread) for mean in means]
    return all(part.cdf(high) - part.cdf(low) > 1e-9 for part in parts)
