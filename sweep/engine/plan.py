"""What a study still needs in a store."""

import numpy as np

from sweep.catalog.models import MODELS
from sweep.catalog.variables import Status
from sweep.engine.blocks import Blocks
from sweep.store.gaps import is_stored
from sweep.store.growth import grow
from sweep.store.location import Location
from sweep.store.store import Store
from sweep.study.study import Scenario, Study


class Plan:
    """The work that would bring a store up to date with a study. Making a plan writes nothing.

    Attributes:
        study: The study to be run.
        location: Where its store is.
        repair: Whether all that is damaged or has failed is needed, whatever the study asks for.
        manifest: The store's, once it has taken the study.
        blocks: The blocks of networks that are to be computed.
        filling: The columns of the estimators whose older results are to gain newer variables.
    """

    def __init__(
        self, study: Study, location: Location, held: Store | None = None, *, repair: bool = False
    ) -> None:
        """Compare the study with its store, and refuse it if it would alter stored results.

        `held` is the store once a run holds it, and has grown and mended it.
        """
        self.study, self.location, self.repair = study, location, repair
        store = held or _as_it_will_be(study, location, repair)
        self.manifest, status = store.manifest, store.read("status")

        labels = {method.label for method in study.estimators}
        is_asked = np.array([method.label in labels for method in store.study.estimators])
        rows = [store.row(scenario.label) for scenario in study.scenarios]
        missing = np.zeros(status.shape, bool)
        # This includes what has failed, which is tried again.
        missing[rows, : study.networks] = ~is_stored(status[rows, : study.networks]) & is_asked

        unfilled = store.manifest.contents.unfilled
        self.filling = [column for column in unfilled if is_asked[column]]
        if repair or self.filling:
            can_simulate = np.array([_can_simulate(store, each) for each in store.study.scenarios])
            if repair:
                can_estimate = [method.is_available for method in store.study.estimators]
                missing |= (
                    (status == Status.ERROR.value) & can_simulate[:, None, None] & can_estimate
                )
            if not can_simulate.all():
                self.filling = []  # That is left to a run that has all of the store's functions.
        for column in self.filling:
            if (stored := is_stored(status[..., column])).any():
                missing[..., column] |= stored & store.lacks_newer_variables(column)
        self.blocks = Blocks(store, missing)

    @property
    def tasks(self) -> int:
        """The most tasks that the work can take, which is one for each block."""
        return sum(len(similar.starts) for similar in self.blocks.similar)

    @property
    def networks(self) -> int:
        """The networks to be computed, counted once for each scenario."""
        return sum(
            similar.networks() * similar.example.size // len(similar.example.networks)
            for similar in self.blocks.similar
        )

    @property
    def is_done(self) -> bool:
        """Whether a run would have nothing to write."""
        return self.manifest.laid_out and not self.tasks and not self.filling


def _as_it_will_be(study: Study, location: Location, repair: bool) -> Store:
    """Return the store as it will be once it has grown, with its status in memory."""
    store = Store.find(location)
    manifest = grow(store, study, location)
    grown = manifest.study
    status = np.zeros((len(grown.scenarios), grown.networks, len(grown.estimators)), np.int8)
    if store and not repair:  # Until it has been mended, any of it may be damaged or needed.
        known = store.read("status")
        status[tuple(map(slice, known.shape))] = known
    return Store(location, manifest, status)


def _can_simulate(store: Store, scenario: Scenario) -> bool:
    """Say whether this process has the model and the topology that a stored scenario ran with."""
    model = scenario.settings.dynamics.model.name
    if MODELS[model].version != store.manifest.contents.model_versions[model]:
        return False
    topology = scenario.settings.community.topology
    return not (topology and topology.plugin) or topology.plugin.is_available
