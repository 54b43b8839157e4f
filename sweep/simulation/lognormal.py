"""Log-normal variation, which serves for differences between hosts and for noise."""

import numpy as np

from sweep.arrays import Floats
from sweep.compiled.kernels import kernel
from sweep.compiled.lanes import WIDTH, as_lanes, exp, scratch


def lognormal_around(
    centre: Floats, sd: float | Floats, generator: np.random.Generator, hosts: int
) -> Floats:
    """Return centre × exp(sd × z) for so many hosts, with a standard normal z for each entry.

    `centre` has a row for each host, or one row for all.
    """
    exponents = generator.standard_normal((hosts, centre.shape[1]))
    exponents *= sd
    _scale_exponentials(exponents, centre)
    return exponents


@kernel
def _scale_exponentials(values: Floats, centre: Floats) -> None:
    """Replace each value by centre × exp(value).

    NumPy's exp is five times slower, and differs in the last bits, which would change results.
    """
    given = values.reshape(-1)
    buffer = scratch(1, len(given) // WIDTH + 1)
    padded = buffer.reshape(-1)
    for n in range(len(padded)):
        padded[n] = given[n] if n < len(given) else 0.0
    lanes = as_lanes(buffer[0])
    for n in range(len(lanes)):
        lanes[n] = exp(lanes[n])
    for host, factors in enumerate(padded[: len(given)].reshape(values.shape)):
        row = min(host, len(centre) - 1)
        for column in range(len(factors)):
            values[host, column] = centre[row, column] * factors[column]
