"""The forms in which a user's estimator may answer."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

import sweep
from sweep.catalog import plugins

SPECIES = 12


@pytest.fixture(autouse=True)
def _forget(monkeypatch):
    monkeypatch.setattr(plugins, "_defined", {})


def table(species=SPECIES, shared=0.0):
    """Each even species goes with the next, and all go with what they share."""
    generator = np.random.default_rng(3)
    values = generator.normal(size=(200, species))
    values[:, 1::2] += values[:, ::2]
    return pd.DataFrame(50.5 + values + shared * generator.normal(size=(200, 1))).add_prefix("OTU")


def infer(answer, frame=None, **traits):
    function = sweep.estimator("mine", "1", **traits)(lambda own: answer(np.corrcoef(own.T)))
    return sweep.infer(table() if frame is None else frame, function, scale="absolute")


def strong(r):
    return r * (abs(r) > 0.4)


def labelled(r, prefix="", start=0):
    names = [f"{prefix}{n + start}" if prefix else n + start for n in range(len(r))]
    return pd.DataFrame(strong(r), names, names)


def reordered(r):
    return labelled(r).sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)


@pytest.mark.parametrize(
    "answer",
    [
        strong,
        lambda r: np.ma.masked_inside(r, -0.4, 0.4),
        lambda r: {"association": r, "edge": np.ma.array(r != 0, mask=abs(r) <= 0.4)},
        lambda r: {"association": r, "p_value": np.ma.array(0 * r, mask=abs(r) <= 0.4)},
        lambda r: sparse.csr_array(strong(r)),
        lambda r: strong(r).tolist(),
        lambda r: strong(r) + 0j,
        lambda r: strong(r) + np.diag([np.inf] * SPECIES),
        lambda r: labelled(r).convert_dtypes().mask(abs(r) <= 0.4),
        lambda r: labelled(r).convert_dtypes(),
        lambda r: labelled(r, "V", 1),
        lambda r: labelled(r, start=1),
        lambda r: {"association": r, "edge": strong(r)},
        reordered,
        lambda r: xr.DataArray(reordered(r)),
    ],
)
def test_every_form_gives_the_planted_pairs(answer):
    expected = np.kron(np.eye(SPECIES // 2), [[0, 1], [1, 0]])
    np.testing.assert_array_equal(infer(answer).edge, expected)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda r: labelled(r, "sp").sort_index().sort_index(axis=1), "which species is which"),
        (lambda r: np.where(r > 0.4, np.inf, 0), "infinite in row 0, column 1"),
        (lambda r: np.emath.sqrt(r), "complex"),
        (lambda r: labelled(r) > 0, "true and false have no sign"),
        (lambda r: r, "nearly every pair"),
        (lambda r: r * (abs(r - np.eye(SPECIES)).max() > 0.4), "nearly every pair"),
        (lambda r: {"association": r, "edge": r}, "nearly every pair"),
        (lambda r: {"association": r, "evidence": abs(r)}, "nearly every pair"),
    ],
)
def test_what_would_be_misread_is_refused(answer, message):
    with pytest.raises((ValueError, sweep.SweepError), match=message):
        infer(answer)


@pytest.mark.parametrize("species", [2, 4])
def test_a_sparse_method_may_link_all_pairs_and_a_dense_one_may_not(species):
    close = table(species, shared=5)
    assert infer(strong, close).attrs["edges"] == species * (species - 1) // 2
    with pytest.raises((ValueError, sweep.SweepError), match="nearly every pair"):
        infer(lambda r: r, close)


def test_named_axes_say_which_way_an_arc_points():
    def arrows(r):
        return xr.DataArray(np.triu(strong(r)), dims=["species", "partner"])

    turned = infer(lambda r: arrows(r).T, directed=True)
    np.testing.assert_array_equal(turned.edge, np.kron(np.eye(SPECIES // 2), [[0, 1], [0, 0]]))


def test_a_topology_is_placed_by_its_labels_too(run):
    line = pd.DataFrame(np.eye(10, k=1, dtype=bool))
    backwards = sweep.topology("line", "1")(lambda *_: line.iloc[::-1, ::-1])
    results = run("networks = 1\ncommunity.density = 0.1", **{"community.topology": backwards})
    np.testing.assert_array_equal(results.interaction[0, 0] != 0, line)
