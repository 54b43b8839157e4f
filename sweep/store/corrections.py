"""Whatever has stored no result has no claim to its name, so a study may correct it."""

from dataclasses import replace

import numpy as np

from sweep.catalog.choices import Choice
from sweep.catalog.plugins import Plugin
from sweep.catalog.variables import Status
from sweep.store.fence import Fence
from sweep.store.layout import block_length, root_array
from sweep.store.location import Location
from sweep.store.manifest import Manifest
from sweep.store.owed import is_stored
from sweep.study.method import Method
from sweep.study.study import Study


def with_corrections(stored: Manifest, study: Study, location: Location) -> Manifest:
    """Give the study's meaning to each estimator, scenario and function that has no results."""
    old, status = stored.study, root_array(location, stored.study, "status")[:]
    has_results = np.asarray((status == Status.DONE.value).any(axis=(0, 1)))
    is_simulated = np.asarray(is_stored(status).any(axis=(1, 2)))

    in_use = [m.estimator for m, has in zip(old.estimators, has_results, strict=True) if has]
    in_use += [
        scenario.settings.community.topology
        for scenario, has in zip(old.scenarios, is_simulated, strict=True)
        if has and scenario.settings.community.topology
    ]
    fixed = {_name(choice.plugin) for choice in in_use if choice.plugin}
    functions = {_name(plugin): plugin for plugin in study.plugins() if _name(plugin) not in fixed}

    def renewed(choice: Choice) -> Choice:
        """A store has one version of a function, also under labels that the study leaves out."""
        if not choice.plugin:
            return choice
        return replace(choice, plugin=functions.get(_name(choice.plugin), choice.plugin))

    methods, asked = list(old.estimators), {method.label: method for method in study.estimators}
    for column in np.flatnonzero(~has_results):
        method = asked.get(methods[column].label, methods[column])
        methods[column] = replace(method, estimator=renewed(method.estimator))

    scenarios, blocks = list(old.scenarios), list(stored.blocks)
    wanted = {scenario.label: scenario.settings for scenario in study.scenarios}
    shared = {s.settings.key: block for s, block in zip(scenarios, blocks, strict=True)}
    for row in np.flatnonzero(~is_simulated):
        settings = wanted.get(scenarios[row].label, scenarios[row].settings)
        if topology := settings.community.topology:
            settings = settings.changed({"community.topology": renewed(topology)})
        scenarios[row] = replace(scenarios[row], settings=settings)
        blocks[row] = shared.get(settings.key) or block_length(settings, old.times)

    corrected = replace(old, scenarios=tuple(scenarios), estimators=tuple(methods))
    return replace(stored, study=corrected, blocks=blocks, laid_out=False)


def reopen_corrected(fence: Fence, stored: Study, grown: Study) -> None:
    """Mark a corrected estimator as not run, since it may apply where the earlier one did not."""
    status = root_array(fence.location, stored, "status")
    for column, (old, new) in enumerate(zip(stored.estimators, grown.estimators, strict=False)):
        if _meaning(old) != _meaning(new):
            for index in status.touched((slice(None), slice(None), column)):
                if status.fetch([index]):
                    region = tuple(status.region(index).values())
                    fence.write(status.encode(region, status.blank(region)))


def _meaning(method: Method) -> tuple[object, ...]:
    return method.estimator, method.estimator.plugin, method.version


def _name(plugin: Plugin) -> tuple[str, str]:
    return plugin.kind, plugin.name
