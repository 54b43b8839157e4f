"""Whatever has stored no result has no claim to its name, so a study may correct it."""

from dataclasses import replace
from itertools import compress

import numpy as np

from sweep.catalog.choices import Choice
from sweep.catalog.plugins import Plugin
from sweep.store.array import one
from sweep.store.fence import Fence
from sweep.store.gaps import is_stored
from sweep.store.layout import block_length_in
from sweep.store.manifest import Manifest
from sweep.store.store import Store
from sweep.study.method import Method
from sweep.study.study import Study


def with_corrections(store: Store, study: Study) -> Manifest:
    """Give the study's meaning to each estimator, scenario and function that has no results."""
    old, has_results = store.study, store.has_results()
    is_simulated = np.any(is_stored(store.read("status")), axis=(1, 2))
    used = replace(
        old,
        estimators=tuple(compress(old.estimators, has_results)),
        scenarios=tuple(compress(old.scenarios, is_simulated)),
    )
    fixed = {_name(plugin) for plugin in used.plugins()}
    functions = {_name(plugin): plugin for plugin in study.plugins() if _name(plugin) not in fixed}

    def renewed(choice: Choice) -> Choice:
        """A store has one version of a function, also under labels that the study leaves out."""
        if not choice.plugin:
            return choice
        return replace(choice, plugin=functions.get(_name(choice.plugin), choice.plugin))

    methods = list(old.estimators)
    asked = {method.label: method for method in study.estimators}
    for column in np.flatnonzero(~has_results):
        method = asked.get(methods[column].label, methods[column])
        methods[column] = replace(method, estimator=renewed(method.estimator))

    scenarios, blocks = list(old.scenarios), list(store.manifest.blocks)
    wanted = {scenario.label: scenario.settings for scenario in study.scenarios}
    for row in np.flatnonzero(~is_simulated):
        settings = wanted.get(scenarios[row].label, scenarios[row].settings)
        if topology := settings.community.topology:
            settings = settings.changed({"community.topology": renewed(topology)})
        scenarios[row] = replace(scenarios[row], settings=settings)
        blocks[row] = block_length_in(store.manifest, settings)

    corrected = replace(old, scenarios=tuple(scenarios), estimators=tuple(methods))
    return replace(store.manifest, study=corrected, blocks=blocks, laid_out=False)


def reopen_corrected(fence: Fence, before: Store, grown: Study) -> None:
    """Mark a corrected estimator as not run, since it may apply where the earlier one did not."""
    status = before.stored_array("status")
    for column, old in enumerate(before.study.estimators):
        if _meaning(old) != _meaning(grown.estimators[column]):
            for region in map(status.region_of, status.chunks_in({"estimator": one(column)})):
                if status.fetch(region):
                    fence.write(status.encode(region, status.decode(region, {})))


def _meaning(method: Method) -> tuple[object, ...]:
    return method.estimator, method.estimator.plugin, method.version


def _name(plugin: Plugin) -> tuple[str, str]:
    return plugin.kind, plugin.name
