"""What a survey sees of the true abundances."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.ecology.solver.lanes import kernel
from sweep.study.settings import Measurement


def measure(
    state: Floats, measurement: Measurement, generator: np.random.Generator, table: Array
) -> None:
    """Fill the float32 (host, species) table. Rounding to that hides the solver's last bits."""
    words = generator.bit_generator.random_raw((state.size + 1) // 2)  # 32 bits a value will do.
    _add_noise(state, measurement.noise, words.view(np.int32), table)


@kernel
def _add_noise(state: Floats, noise: float, integers: Array, table: Array) -> None:
    true, measured = state.reshape(-1), table.reshape(-1)
    for n in range(len(true)):
        measured[n] = true[n] + (noise * 2.0**-31 * (integers[n] + 0.5) if true[n] > 0 else 0.0)
