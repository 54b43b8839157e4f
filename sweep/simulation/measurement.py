"""What a survey sees of the true abundances."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.compiled.kernels import kernel
from sweep.simulation.draws import draw_from
from sweep.simulation.lognormal import lognormal_around
from sweep.simulation.streams import Streams
from sweep.study.settings import MAX_READS, Measurement


def measure(
    state: Floats, measurement: Measurement, streams: Streams, time: float, table: Array
) -> None:
    """Fill the float32 (host, species) table with a measurement of the true abundances.

    Rounding to float32 hides the solver's last bits. Streams are named after the time itself, so
    that other sampling times change nothing here.
    """
    if measurement.relative_noise:
        generator = streams(f"relative noise at {time!r}")
        state = lognormal_around(state, measurement.relative_noise, generator, len(state))
    # Each value's noise comes from 32 random bits, which is half of one of the generator's words.
    words = streams(f"measurement at {time!r}").bit_generator.random_raw((state.size + 1) // 2)
    if measurement.scale == "absolute":
        _add_noise(state, measurement.noise, words.view(np.int32), table)
        return

    shares = np.empty_like(state)
    _add_noise(state, measurement.noise, words.view(np.int32), shares)
    total = np.maximum(shares, 0, out=shares).sum(axis=1, keepdims=True)
    np.divide(shares, total, out=shares, where=total > 0)  # An empty host stays at 0.
    table[:] = shares
    if measurement.scale == "counts":
        generator = streams(f"reads at {time!r}")
        (depth,) = draw_from(generator, measurement.reads, 1, len(state))
        depth = depth.round().clip(1, MAX_READS).astype(int)
        is_filled = total[:, 0] > 0
        has_shares = ~np.isnan(shares).any(axis=1)
        table[is_filled & ~has_shares] = np.inf  # An abundance overflowed.
        counted = is_filled & has_shares
        table[counted] = _draw_reads(depth[counted], shares[counted], generator)


def _draw_reads(depth: Array, shares: Floats, generator: np.random.Generator) -> Array:
    """Return multinomial (host, species) counts, which add up to each host's depth."""
    # NumPy gives the last species whatever rounding leaves over, so absent ones must come first.
    order = (shares > 0).argsort(axis=1, kind="stable")
    counts = generator.multinomial(depth, np.take_along_axis(shares, order, 1))
    return np.take_along_axis(counts, order.argsort(axis=1), 1)


@kernel
def _add_noise(state: Floats, noise: float, integers: Array, out: Array) -> None:
    """Add uniform noise, made from random 32-bit integers, to the abundances that are above 0."""
    true, measured = state.reshape(-1), out.reshape(-1)
    for n in range(len(true)):
        measured[n] = true[n] + (noise * 2.0**-31 * (integers[n] + 0.5) if true[n] > 0 else 0.0)
