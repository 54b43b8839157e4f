"""What a survey sees of the true abundances."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.study.settings import Measurement


def measure(state: Floats, measurement: Measurement, generator: np.random.Generator) -> Array:
    """The measured (host, species) table. Rounding to float32 hides the last bits of the solver."""
    if measurement.noise:
        noise = generator.uniform(-measurement.noise, measurement.noise, state.shape)
        state = state + noise * (state > 0)
    return state.astype(np.float32)
