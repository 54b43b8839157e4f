"""What a store holds once a study has been added to it. Stored results never change."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from sweep.catalog.models import MODELS
from sweep.catalog.values import abridged
from sweep.catalog.variables import labels, variables
from sweep.errors import InputError
from sweep.store.contents import Contents, root_chunk_for
from sweep.store.corrections import with_corrections
from sweep.store.layout import block_length_in
from sweep.store.location import Location
from sweep.store.manifest import Manifest
from sweep.store.store import Store
from sweep.study.method import Method
from sweep.study.settings import SETTINGS, plain
from sweep.study.study import Scenario, Study
from sweep.versions import MODEL_VERSION

Labelled = TypeVar("Labelled", Scenario, Method)
_FIXED = ("seed", "times", "analyses", "detail")


def grow(store: Store | None, study: Study, location: Location) -> Manifest:
    """Return the manifest that a store, or a new one, will have once it has taken the study.

    Nothing is written. A study that would alter stored results is refused.
    """
    if store:
        stored = store.manifest
    else:
        nothing_yet = Contents({}, {}, root_chunk_for(study), {})
        stored = Manifest(replace(study, scenarios=(), estimators=()), nothing_yet)
    if store and any(_conflicts(stored, study)):
        stored = with_corrections(store, study)
    if conflicts := list(_conflicts(stored, study)):
        raise InputError(
            "\n".join(
                [
                    f"{location} holds results that this study would alter:",
                    *(f"  {conflict}" for conflict in conflicts[:20]),
                    "Nothing was changed. Use another --store, or undo the difference.",
                ]
            )
        )
    grown, contents = _grown_study(stored.study, study), _grown_contents(stored, study)
    is_same = grown == stored.study and set(contents.variables) == set(stored.contents.variables)
    return replace(
        stored,
        study=grown,
        contents=contents,
        blocks=[block_length_in(stored, scenario.settings) for scenario in grown.scenarios],
        laid_out=stored.laid_out and is_same,
    )


def _grown_contents(stored: Manifest, study: Study) -> Contents:
    """Add the variables that the store lacks, and note that its results have yet to get them."""
    old, wanted = stored.contents, variables(study.analyses)
    gained = tuple(name for name in wanted if name not in old.variables)
    unfilled = dict(old.unfilled)
    if gained:
        for column in range(len(stored.study.estimators)):
            unfilled[column] = unfilled.get(column, ()) + gained
    versions = {**old.model_versions, **_model_versions(study)}
    return Contents(wanted, labels(study.analyses), old.root_chunk, versions, unfilled)


def _model_versions(study: Study) -> dict[str, int]:
    names = (scenario.settings.dynamics.model.name for scenario in study.scenarios)
    return {name: MODELS[name].version for name in names}


def _grown_study(old: Study, study: Study) -> Study:
    scenarios = _merge(old.scenarios, study.scenarios, lambda scenario: scenario.settings.key)
    axes = _axes(old, study, scenarios)
    for row, before in enumerate(old.scenarios):
        position = {**before.position, **scenarios[row].position}
        position = {axis: value for axis, value in position.items() if axis in axes}
        scenarios[row] = replace(scenarios[row], position=position)
    grown = replace(
        study,
        dropped=_dropped(old, study, scenarios),
        scenarios=tuple(scenarios),
        axes=axes,
        networks=max(old.networks, study.networks),
        estimators=tuple(
            _merge(old.estimators, study.estimators, lambda m: (m.estimator, m.version))
        ),
    )
    if not _covers(study, grown):
        # A task fills its chunk as far as any estimator has, so the order of the runs matters.
        in_turn = (recipe for recipe, _ in groupby([*old.recipes, *study.recipes]))
        grown = replace(grown, recipes=tuple(in_turn))
    return grown


def _dropped(old: Study, study: Study, scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    """List the store's scenarios that the study no longer has."""
    current = {scenario.label for scenario in study.scenarios} - set(study.dropped)
    left_out = [scenario.label for scenario in scenarios if scenario.label not in current]
    return tuple(label for label in left_out if not study.is_partial or label in old.dropped)


def _covers(study: Study, grown: Study) -> bool:
    """Say whether this study alone would give all that the store then holds."""
    sizes = [(len(s.scenarios), len(s.estimators), s.networks) for s in (study, grown)]
    return sizes[0] == sizes[1]


def _axes(old: Study, study: Study, scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    """Return the study's axes, and those that it takes to place the store's other scenarios."""
    in_study = {scenario.label for scenario in study.scenarios}
    others = [scenario for scenario in scenarios if scenario.label not in in_study]
    if not others:
        return study.axes
    needed = [a for a in old.axes if a in SETTINGS or any(a in other.position for other in others)]
    axes = [*needed, *study.axes]
    if axes and {other.name for other in others} & {scenario.name for scenario in study.scenarios}:
        # A setting that changed between runs is in no label, and must not hide along another axis.
        known = {*old.varied(), *study.varied()}
        axes += [key for key in Study(tuple(scenarios)).varied() if key not in known]
    return tuple(dict.fromkeys(axes))


def _merge(
    stored: Sequence[Labelled], wanted: Sequence[Labelled], identity: Callable[[Labelled], Hashable]
) -> list[Labelled]:
    """Add what is wanted to what is stored, all of which keeps its place.

    What is stored under a label that is no longer used takes the label of its equal, if it has one.
    """
    merged = list(stored)
    in_use = {item.label for item in wanted}
    rows = {item.label: row for row, item in enumerate(stored)}
    unclaimed = defaultdict(list)
    for row, item in enumerate(stored):
        if item.label not in in_use:
            unclaimed[identity(item)].append(row)
    for item in wanted:
        if item.label in rows:
            merged[rows[item.label]] = item
        elif same := unclaimed[identity(item)]:
            merged[same.pop(0)] = item
        else:
            merged.append(item)
    return merged


def _conflicts(stored: Manifest, study: Study) -> Iterator[str]:
    """Describe each way in which the study, run by this release, would alter stored results."""
    for what, there, here in _comparisons(stored, study):
        if there != here:
            yield f"{what} is {abridged(there)} in the store, and {abridged(here)} now"
    known = {method.label: method for method in stored.study.estimators}
    for method in study.estimators:
        earlier = known.get(method.label, method)
        if earlier.estimator == method.estimator and earlier.version != method.version:
            yield (
                f"the version of estimator {method.label} is {earlier.version} in the store, and "
                f"{method.version} now; leave it out, or give it a new label to keep both"
            )
    if study.analyses == stored.study.analyses:
        yield from _unknown_contents(stored.contents, study)


def _comparisons(stored: Manifest, study: Study) -> Iterator[tuple[str, object, object]]:
    """Give each thing that must stay the same, with its value in the store and in the study."""
    yield "the model version", stored.model_version, MODEL_VERSION
    for name, version in _model_versions(study).items():
        yield f"the version of {name}", stored.contents.model_versions.get(name, version), version
    there, here = stored.study.header(), study.header()
    for key in _FIXED:
        yield key, there[key], here[key]
    for scenario in study.scenarios:
        if scenario.label in stored.row_by_label:
            before = stored.study.scenarios[stored.row_by_label[scenario.label]].settings
            for key, value in scenario.settings.differences(before).items():
                yield f"scenario {scenario.label}: {key}", plain(before[key]), value
    plugins = {(plugin.kind, plugin.name): plugin for plugin in stored.study.plugins()}
    for plugin in study.plugins():
        earlier = plugins.get((plugin.kind, plugin.name), plugin).plain()
        for trait, value in plugin.plain().items():
            yield f"{plugin}: {trait}", earlier[trait], value
    known = {method.label: method.estimator for method in stored.study.estimators}
    for method in study.estimators:
        choice = known.get(method.label, method.estimator)
        yield f"estimator {method.label}", choice.plain(), method.estimator.plain()


def _unknown_contents(stored: Contents, study: Study) -> Iterator[str]:
    """Name what the store has, and this release would leave out or write in another form."""
    ours, our_labels = variables(study.analyses), labels(study.analyses)
    for name, theirs in stored.variables.items():
        same_labels = all(our_labels.get(dim) == stored.labels.get(dim) for dim in theirs.dims)
        if ours.get(name) != theirs or not same_labels:
            yield f"its variable {name} is not one that this release computes; upgrade glv-sweep"
