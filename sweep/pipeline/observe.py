"""What a survey sees of a simulation."""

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
def observe(simulation: Simulation, settings: Settings) -> Results:
    """Measure a simulation as one scenario would, and return all variables but the estimators'."""
    abundance = np.empty(simulation.state.shape, np.float32)
    for row in range(len(simulation.networks)):
        streams = simulation.streams(row)
        for t, time in enumerate(simulation.times):
            table = abundance[row, t]
            measure(simulation.state[row, t], settings.measurement, streams, time, table)

    # A host with more than float32 can hold has as good as diverged, and is left out too.
    left_out = simulation.counts["left_out"].copy()
    for row, t in np.argwhere(np.isinf(abundance).any(axis=(2, 3))):
        is_out = ~np.isfinite(abundance[row, t]).all(axis=1)
        abundance[row, t, is_out] = np.nan
        left_out[row, t] = is_out.sum()
    return {
        "abundance": abundance,
        "interaction": simulation.interaction,
        **_diversity(abundance, settings),
        **simulation.counts,
        "left_out": left_out,
        **simulation.keystones,
        **true_graphs(simulation, settings),
    }


def _diversity(abundance: Array, settings: Settings) -> Results:
    """Return each table's richness and similarity, over species that pass the prevalence filter."""
    networks, times, hosts, species = abundance.shape
    # These are the answers for a table in which every host has every species, as is common.
    richness = np.full((networks, times), float(species))
    similarity = np.full((networks, times), 1.0 if hosts > 1 else np.nan)
    is_left_out = np.isnan(abundance[..., 0])
    for row, t in np.argwhere((abundance == 0).any(axis=(2, 3)) | is_left_out.any(axis=2)):
        table = abundance[row, t, ~is_left_out[row, t]]
        if len(table):
            present = (table != 0) & prevalent(table, settings.inference)
            richness[row, t], similarity[row, t] = richness_and_similarity(present)
        else:
            richness[row, t] = similarity[row, t] = np.nan
    return {"host_richness": richness, "host_similarity": similarity}
