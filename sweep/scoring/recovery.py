"""Which kinds of interaction get an edge, and of which sign."""

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.variables import EDGE_SIGNS, INTERACTION_TYPES

# A type's position, by the signs of a pair's two arcs. A sign of -1 indexes from the end.
_TYPE = np.empty((3, 3), int)
for _position, (_one, _other) in enumerate(INTERACTION_TYPES.values()):
    _TYPE[_one, _other] = _TYPE[_other, _one] = _position


def recovery(strength: Floats, edge: Array, scored: Flags) -> Array:
    """Unordered pairs by (table, interaction type, edge sign), from (table, species, partner)."""
    pairs = (slice(None), *np.triu_indices(strength.shape[-1], 1))
    sign = np.sign(strength).astype(np.int8)
    shape = (len(strength), len(INTERACTION_TYPES), len(EDGE_SIGNS))
    place = (np.arange(shape[0])[:, None], _TYPE[sign[pairs], sign.mT[pairs]], edge[pairs] + 1)
    cells = np.ravel_multi_index(place, shape)[scored[pairs]]
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
