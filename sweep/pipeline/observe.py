"""What a survey sees of a simulation."""

from collections.abc import Collection

import numpy as np

from sweep.arrays import Array
from sweep.inference.networks import prevalent
from sweep.pipeline.score import Results, true_graphs
from sweep.pipeline.simulate import Simulation
from sweep.pipeline.threads import one_blas_thread
from sweep.simulation.diversity import richness_and_similarity
from sweep.simulation.measurement import measure
from sweep.study.settings import Settings


@one_blas_thread()
def observe(simulation: Simulation, settings: Settings, analyses: Collection[str] = ()) -> Results:
    """The variables that do not depend on an estimator."""
    networks = len(simulation.networks)
    abundance = np.empty(simulation.state.shape, np.float32)
    for n in range(networks):
        streams = simulation.streams(n)
        for t, time in enumerate(simulation.times):
            measure(simulation.state[n, t], settings.measurement, streams, time, abundance[n, t])
    left_out = simulation.counts["left_out"].copy()
    for place in zip(*np.nonzero(np.isinf(abundance).any(axis=(2, 3))), strict=True):
        # A host with more than float32 can hold has as good as diverged, and is left out too.
        is_out = ~np.isfinite(abundance[place]).all(axis=1)
        abundance[place][is_out], left_out[place] = np.nan, is_out.sum()
    results: Results = {"abundance": abundance, "interaction": simulation.interaction}
    results |= _diversity(abundance, settings) | simulation.counts | simulation.keystones
    results["left_out"] = left_out
    return results | true_graphs(simulation, settings, analyses or simulation.analyses)


def _diversity(abundance: Array, settings: Settings) -> Results:
    """Over the species that pass the prevalence filter."""
    networks, times, hosts, species = abundance.shape
    richness = np.full((networks, times), float(species))
    similarity = np.full((networks, times), 1.0 if hosts > 1 else np.nan)
    gaps = (abundance == 0).any(axis=(2, 3)) | np.isnan(abundance[..., 0]).any(axis=2)
    for place in zip(*gaps.nonzero(), strict=True):
        richness[place] = similarity[place] = np.nan
        if len(table := abundance[place][~np.isnan(abundance[place][:, 0])]):
            present = (table != 0) & prevalent(table, settings.inference)
            richness[place], similarity[place] = richness_and_similarity(present)
    return {"host_richness": richness, "host_similarity": similarity}
