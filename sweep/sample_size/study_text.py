"""The text of the study file that `sweep power --like` writes."""

import textwrap
from collections.abc import Mapping
from typing import Any

from sweep.catalog.values import show

# A table cannot tell these, so the study spans them: arcs for each species, and the strongest arc.
SCENARIOS = {
    "sparse-weak": (0.5, 0.3),
    "sparse-strong": (0.5, 1),
    "dense-weak": (2, 0.3),
    "dense-strong": (2, 1),
}
_WRAPPER = textwrap.TextWrapper(100, "    ", "    ", break_long_words=False, break_on_hyphens=False)


def interactions(arcs_per_species: float, strongest: float) -> dict[str, Any]:
    """Return the settings for so many arcs, whose strengths are uniform within ± the strongest."""
    return {
        "community.arcs_per_species": arcs_per_species,
        "community.strength": {"uniform": [-strongest, strongest]},
    }


def study_text(header: Mapping[str, Any], settings: Mapping[str, Any]) -> str:
    """Return a study file with this header and these settings, over a range of interactions."""
    lines = [
        "# Fitted by `sweep power --like`. Edit it as you please, and give it to `sweep power`.",
        "",
        *(_line(key, value) for key, value in header.items()),
        "",
        *(_line(key, settings[key]) for key in sorted(settings)),
        "",
        "# A table cannot tell how many arcs there are, or how strong. These span a range.",
    ]
    scenarios = {name: interactions(*assumed) for name, assumed in SCENARIOS.items()}
    scenarios["no-arcs"] = {"community.arcs_per_species": 0}
    for name, changes in scenarios.items():
        lines += [f"[scenarios.{name}]", *(_line(key, value) for key, value in changes.items())]
    return "\n".join(lines) + "\n"


def _line(key: str, value: Any) -> str:
    """Return one entry as TOML. A long list is wrapped over several lines."""
    if not isinstance(value, list) or len(value) < 4:
        return f"{key} = {show(value)}"
    # Spaces within a name are hidden while wrapping, so that no line ends at one.
    words = " ".join(show(part).replace(" ", "\0") + "," for part in value)
    rows = _WRAPPER.fill(words).replace("\0", " ")
    return f"{key} = [\n{rows}\n]"
