"""What a survey sees of the true abundances."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.compiled.kernels import kernel
from sweep.simulation.draws import draw
from sweep.simulation.network import Streams, scattered
from sweep.study.settings import MAX_READS, Measurement


def measure(
    state: Floats, measurement: Measurement, streams: Streams, time: float, table: Array
) -> None:
    """Fill the float32 (host, species) table. Rounding to that hides the solver's last bits.

    Streams are keyed by the time itself, so that other sampling times change nothing here.
    """
    if sd := measurement.relative_noise:
        state = scattered(state, sd, streams(f"relative noise at {time!r}"), len(state))
    noise = streams(f"measurement at {time!r}").bit_generator
    integers = noise.random_raw((state.size + 1) // 2).view(np.int32)  # 32 bits a value will do.
    if measurement.scale == "absolute":
        _add_noise(state, measurement.noise, integers, table)
        return

    shares = np.empty_like(state)
    _add_noise(state, measurement.noise, integers, shares)
    total = np.maximum(shares, 0, out=shares).sum(axis=1, keepdims=True)
    np.divide(shares, total, out=shares, where=total > 0)  # An empty host stays at 0.
    if measurement.scale == "counts":
        source, filled = streams(f"reads at {time!r}"), total[:, 0] > 0
        overflowed = filled & np.isnan(shares).any(axis=1)  # It has no shares to draw from.
        shares[overflowed], filled[overflowed] = np.inf, False
        (depth,) = draw(measurement.reads, 1, len(state), lambda n: source.random((1, n)))
        depth = depth.round().clip(1, MAX_READS).astype(int)
        shares[filled] = _count(depth[filled], shares[filled], source)
    table[:] = shares


def _count(depth: Array, shares: Floats, source: np.random.Generator) -> Array:
    # NumPy gives the last species whatever rounding leaves over, even if it is absent.
    order = (shares > 0).argsort(axis=1, kind="stable")
    counts = source.multinomial(depth, np.take_along_axis(shares, order, 1))
    return np.take_along_axis(counts, order.argsort(axis=1), 1)


@kernel
def _add_noise(state: Floats, noise: float, integers: Array, table: Array) -> None:
    true, measured = state.reshape(-1), table.reshape(-1)
    for n in range(len(true)):
        measured[n] = true[n] + (noise * 2.0**-31 * (integers[n] + 0.5) if true[n] > 0 else 0.0)
