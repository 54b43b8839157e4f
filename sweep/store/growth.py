"""What a store holds once a study has been added to it. Stored results never change."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from sweep.catalog.values import brief
from sweep.errors import InputError
from sweep.store.corrections import with_corrections
from sweep.store.layout import block_length
from sweep.store.location import Location
from sweep.store.manifest import Manifest
from sweep.study.method import Method
from sweep.study.settings import SETTINGS, plain
from sweep.study.study import Scenario, Study
from sweep.versions import MODEL_VERSION, software

Labelled = TypeVar("Labelled", Scenario, Method)
_FIXED = ("seed", "times", "analyses", "detail")


def grow(stored: Manifest | None, study: Study, location: Location) -> Manifest:
    stored = stored or Manifest(replace(study, scenarios=(), estimators=()), (), ())
    if any(_conflicts(stored, study)):
        stored = with_corrections(stored, study, location)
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
    old = stored.study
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
    # Scenarios with the same settings share their detail, and so must share its chunks.
    blocks = {s.settings.key: block for s, block in zip(old.scenarios, stored.blocks, strict=True)}
    return Manifest(
        grown,
        [blocks.get(s.settings.key) or block_length(s.settings, study.times) for s in scenarios],
        stored.software,
        laid_out=stored.laid_out and grown == old,
    )


def _dropped(old: Study, study: Study, scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    """List the store's scenarios that the study no longer has."""
    current = {scenario.label for scenario in study.scenarios} - {*study.dropped}
    left_out = [scenario.label for scenario in scenarios if scenario.label not in current]
    return tuple(label for label in left_out if not study.is_partial or label in old.dropped)


def _covers(study: Study, grown: Study) -> bool:
    """Whether this study alone would give all that the store then holds."""
    sizes = [(len(s.scenarios), len(s.estimators), s.networks) for s in (study, grown)]
    return sizes[0] == sizes[1]


def signed(manifest: Manifest) -> Manifest:
    """The manifest with the versions that are about to write to the store."""
    if (versions := software()) in manifest.software:
        return manifest
    return replace(manifest, software=[*manifest.software, versions], laid_out=False)


def _axes(old: Study, study: Study, scenarios: Sequence[Scenario]) -> tuple[str, ...]:
    """The study's axes, and those that it takes to place the store's other scenarios."""
    labels = {scenario.label for scenario in study.scenarios}
    others = [scenario for scenario in scenarios if scenario.label not in labels]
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
    """Each keeps its row. What is stored under a label that is no longer used takes the new one."""
    merged, labels = list(stored), {item.label for item in wanted}
    rows = {item.label: row for row, item in enumerate(stored)}
    unclaimed = defaultdict(list)
    for row, item in enumerate(stored):
        if item.label not in labels:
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
    def differs(what: str, there: object, here: object) -> str:
        return f"{what} is {brief(there)} in the store, and {brief(here)} now"

    if stored.model_version != MODEL_VERSION:
        yield differs("the model version", stored.model_version, MODEL_VERSION)
    there, here = stored.study.header(), study.header()
    yield from (differs(key, there[key], here[key]) for key in _FIXED if there[key] != here[key])
    for scenario in study.scenarios:
        if scenario.label in stored.labels:
            before = stored.study.scenarios[stored.labels[scenario.label]].settings
            for key, value in scenario.settings.differences(before).items():
                yield differs(f"scenario {scenario.label}: {key}", plain(before[key]), value)
    plugins = {(plugin.kind, plugin.name): plugin for plugin in stored.study.plugins()}
    for plugin in study.plugins():
        was, now = plugins.get((plugin.kind, plugin.name), plugin).plain(), plugin.plain()
        yield from (differs(f"{plugin}: {k}", was[k], now[k]) for k in now if was[k] != now[k])
    known = {method.label: method for method in stored.study.estimators}
    for method in study.estimators:
        earlier, what = known.get(method.label, method), f"estimator {method.label}"
        if earlier.estimator != method.estimator:
            yield differs(what, earlier.estimator.plain(), method.estimator.plain())
        elif earlier.version != method.version:
            change = differs(f"the version of {what}", earlier.version, method.version)
            yield f"{change}; leave it out, or give it a new label to keep both"
