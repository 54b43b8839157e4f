"""Settings whose values may be drawn at random, like { uniform = [0, 1] }, are parsed here."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from sweep.catalog.values import LARGEST, Invalid, Parser, is_number, lower_keys, require_known_keys

Pair = tuple[float, float]

_PARAMETERS = {
    "uniform": "[low, high]",
    "normal": "[mean, sd]",
    "lognormal": "[meanlog, sdlog]",
    "beta": "[a, b]",
    "bimodal": "[mean, sd]",
}
_UNLIMITED = (-math.inf, math.inf)
_SMALLEST = 1e-30
_ALLOWED_SIZE = f"0, or from {_SMALLEST:g} to {LARGEST:g} in size"


@dataclass(frozen=True)
class Distribution:
    """A distribution is truncated to `limits`, and its draws may then be stretched to `rescale`."""

    kind: str
    parameters: Pair
    limits: Pair = _UNLIMITED
    rescale: Pair | None = None

    @property
    def support(self) -> Pair:
        """Return the open interval in which draws lie, before any rescaling."""
        bounded = {"uniform": self.parameters, "lognormal": (0.0, math.inf), "beta": (0.0, 1.0)}
        low, high = bounded.get(self.kind, _UNLIMITED)
        return max(low, self.limits[0]), min(high, self.limits[1])

    def plain(self) -> dict[str, Any]:
        """Return the table that a study file would have, as JSON."""
        table: dict[str, Any] = {self.kind: list(self.parameters)}
        if self.limits != _UNLIMITED:  # JSON has no infinity, so an open end becomes text.
            table["limits"] = [end if math.isfinite(end) else str(end) for end in self.limits]
        if self.rescale:
            table["rescale"] = list(self.rescale)
        return table


Values = float | tuple[float, ...] | Distribution  # A constant, one for each species, or draws.


def values_parser(sign: str = "any", *, per_species: bool = True, most: float = math.inf) -> Parser:
    """Return a parser of a constant, a list with a number for each species, or a distribution.

    Args:
        sign: What every value must be: "positive", "not negative" or "any".
        per_species: Whether a list is allowed.
        most: If this is finite, every value must lie from 0 to it.
    """

    def parse(given: Any) -> Values:
        parsed = _values(given, per_species)
        if isinstance(parsed, Distribution):
            lowest, highest = parsed.rescale or parsed.support
            # Only rescaling, or a range of no width, puts a draw on the lower end itself.
            reaches_lowest = bool(parsed.rescale) or lowest == highest
        else:
            numbers = parsed if isinstance(parsed, tuple) else [parsed]
            lowest, highest = min(numbers), max(numbers)
            reaches_lowest = True

        if most < math.inf and (lowest < 0 or highest > most):
            if isinstance(parsed, Distribution):
                remedy = f"narrow it, or add limits = [0, {most:g}] to truncate it"
            else:
                remedy = "write 0.8 for 80%"
            raise Invalid(f"must always be from 0 to {most:g}", remedy)
        can_be_zero = lowest == 0 and reaches_lowest
        if (sign != "any" and lowest < 0) or (sign == "positive" and can_be_zero):
            truncate = "add limits = [0, inf] to truncate it"
            remedy = "raise the lowest value" if reaches_lowest else truncate
            raise Invalid(f"must always be {sign}", remedy)
        return parsed

    return parse


def _values(given: Any, per_species: bool) -> Values:
    if isinstance(given, Mapping):
        return _distribution(lower_keys(given))
    # Adding 0.0 makes a float, and turns -0.0 into 0.0, so that both give one scenario key.
    if per_species and isinstance(given, list) and given and all(map(_has_allowed_size, given)):
        return tuple(value + 0.0 for value in given)
    if _has_allowed_size(given):
        return float(given) + 0.0
    or_list = "a list with a number for each species, " if per_species else ""
    raise Invalid(
        f"must be a number ({_ALLOWED_SIZE}), {or_list}or a distribution",
        "write one like { uniform = [0.1, 0.5] }",
    )


def _has_allowed_size(value: Any) -> bool:
    return is_number(value) and (value == 0 or _SMALLEST <= abs(value) <= LARGEST)


def _distribution(table: dict[str, Any]) -> Distribution:
    require_known_keys(
        table, (*_PARAMETERS, "limits", "rescale"), "has {}, which is not part of a distribution"
    )
    kinds = table.keys() & _PARAMETERS
    if len(kinds) != 1:
        raise Invalid("must name exactly one distribution", f"choose from {', '.join(_PARAMETERS)}")
    kind = kinds.pop()
    pairs = {key: _pair(key, given) for key, given in table.items()}
    first, second = parameters = pairs.pop(kind)
    if kind == "beta" and min(parameters) <= 0:
        raise Invalid("has a shape that is not positive", "give beta = [a, b] with both above 0")
    if kind in ("normal", "lognormal", "bimodal") and second <= 0:
        raise Invalid("has a spread that is not positive", "for a constant, give just the number")
    if kind == "lognormal" and abs(first) + 6 * second > 60:
        raise Invalid("is too wide: |meanlog| + 6 sdlog must be at most 60", "both are logarithms")
    distribution = Distribution(kind, parameters, **pairs)
    if "limits" in pairs and not _can_be_drawn(distribution):
        raise Invalid("has limits that leave almost nothing to draw", "widen them")
    return distribution


def _pair(key: str, given: Any) -> Pair:
    """Parse the two numbers of a distribution's parameters, `limits` or `rescale`."""
    form = _PARAMETERS.get(key, "[low, high]")
    open_ends = ("inf", "-inf", *_UNLIMITED) if key == "limits" else ()
    if not (
        isinstance(given, list)
        and len(given) == 2
        and all(_has_allowed_size(end) or end in open_ends for end in given)
    ):
        raise Invalid(f"must give {key} two numbers ({_ALLOWED_SIZE})", f"write {key} = {form}")
    first, second = (float(end) + 0.0 for end in given)
    if form == "[low, high]" and first > second:
        raise Invalid(f"has {key} in the wrong order", f"write {key} = {form}")
    return first, second


def _can_be_drawn(distribution: Distribution) -> bool:
    """Return whether enough of a distribution lies within its limits to draw from."""
    low, high = distribution.support
    if low >= high or distribution.kind in ("uniform", "beta"):
        return low < high
    if distribution.kind == "lognormal":
        low, high = (math.log(end) if end else -math.inf for end in (low, high))
    mean, sd = distribution.parameters
    peaks = [mean, -mean] if distribution.kind == "bimodal" else [mean]
    return all(NormalDist(m, sd).cdf(high) - NormalDist(m, sd).cdf(low) > 1e-9 for m in peaks)
