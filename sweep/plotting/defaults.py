"""What a view of a store leaves open. A scenario dropped from the study is shown only if asked."""

from dataclasses import replace

from sweep.study.design import Design
from sweep.study.figures import fitting as figures
from sweep.study.figures.view import View


def dropped_labels(design: Design, name: str) -> set[str]:
    """Give the labels of a dimension that only dropped scenarios have."""
    if not (design.study.dropped and name in design.columns):
        return set()
    dropped, column = {*design.study.dropped}, design.columns[name]
    pairs = zip(design.study.scenarios, column, strict=True)
    return {*column} - {label for scenario, label in pairs if scenario.label not in dropped}


def other_label(design: Design, view: View, name: str) -> str:
    """Give a baseline along this dimension, which is of the study if any of those would do."""
    label, dropped = figures.other_label(design, view, name), dropped_labels(design, name)
    if label not in dropped:
        return label
    current = (other for other in design[name].values if other not in dropped)
    return next((other for other in current if view.at.get(name) != (other,)), label)


def fit(design: Design, view: View) -> View:
    """Fit a view to a store. A baseline that it leaves open is chosen by `other_label`."""
    fitted = figures.fit(design, view)
    if view.baseline:
        return fitted
    return replace(fitted, baseline={n: other_label(design, fitted, n) for n in fitted.baseline})
