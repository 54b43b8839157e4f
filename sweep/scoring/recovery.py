"""Which kinds of interaction get an edge, and of which sign."""

import numpy as np

from sweep.arrays import Array
from sweep.catalog.variables import EDGE_SIGNS, INTERACTION_TYPES
from sweep.scoring.comparison import Comparison

# A type's position, by the signs of a pair's two arcs. A sign of -1 indexes from the end.
_TYPE = np.empty((3, 3), int)
for _position, (_one, _other) in enumerate(INTERACTION_TYPES.values()):
    _TYPE[_one, _other] = _TYPE[_other, _one] = _position


def recovery(comparison: Comparison) -> Array:
    """Count the pairs by (table, interaction type, edge sign). With no signs it is all NaN."""
    tables, species, _ = comparison.strength.shape
    shape = (tables, len(INTERACTION_TYPES), len(EDGE_SIGNS))
    if not comparison.is_signed:
        return np.full(shape, np.nan)
    pairs = (slice(None), *np.triu_indices(species, 1))
    sign = np.sign(comparison.strength).astype(np.int8)
    interaction_type = _TYPE[sign[pairs], sign.mT[pairs]]
    place = (np.arange(tables)[:, None], interaction_type, comparison.pair_edge[pairs] + 1)
    cells = np.ravel_multi_index(place, shape)[comparison.scored[pairs]]
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
