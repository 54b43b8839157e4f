"""Labels and numbers as a reader should see them."""

import math
import re

from sweep.catalog.measures import PLOTTED
from sweep.study.design import Design
from sweep.study.settings import TABLES


def readable(name: str, label: str) -> str:
    """Return a label of the dimension `name` in words."""
    if name == "score":
        return PLOTTED[label].title
    if label.startswith("{") and name.partition("_")[0] in TABLES:
        # A topology or a distribution becomes "hub, hubs separate" or "normal(0, 1), limits(0, 2)".
        text = re.sub(r'name = |[{}"]', "", label).strip()
        return re.sub(r" = \[(.*?)]", r"(\1)", text).replace(" = ", " ")
    return label.replace("_", " ") if name == "feature" else label


def facet_title(design: Design, name: str, label: str) -> str:
    """Return a label with the title of its dimension, unless it is plain without that."""
    if name == "graph" and name not in design.columns:
        return f"{label} graph"
    if name in ("score", "scenario", "estimator", "feature") or label == "equilibrium":
        return readable(name, label)
    return f"{design[name].title}: {readable(name, label)}"


def shortened(text: str, longest: int = 36) -> str:
    """Cut the middle out of a long text, since long labels often differ only at one end."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def whole_percent(share: float) -> str:
    """Return a share as a percentage, which is 0% or 100% only if that is exact."""
    if math.isnan(share):
        return "-"
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def count_of_networks(count: int) -> str:
    """Return "1 network", "2 networks" and so on."""
    return "1 network" if count == 1 else f"{count:,} networks"
