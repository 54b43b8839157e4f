"""Our ranks and medians are those of SciPy and NumPy."""

import numpy as np
import pytest
from scipy import stats

from sweep.inference.ranks import ranks, row_medians


@pytest.mark.parametrize(("within_ties", "method"), [(0, "min"), (0.5, "average"), (1, "max")])
@pytest.mark.parametrize("shape", [(1,), (9,), (20, 2), (3, 4, 25)])
def test_ranks_are_scipys(shape, within_ties, method):
    values = np.random.default_rng(0).integers(0, 3, shape)
    expected = stats.rankdata(values, method, axis=-1)
    np.testing.assert_array_equal(ranks(values, within_ties), expected)


@pytest.mark.filterwarnings("ignore:All-NaN slice", "ignore:Mean of empty slice")
@pytest.mark.parametrize("length", [0, 1, 2, 7])
def test_row_medians_are_numpys(length):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, length))
    values[rng.random(values.shape) < 0.5] = np.nan
    np.testing.assert_array_equal(row_medians(values), np.nanmedian(values, axis=1))
