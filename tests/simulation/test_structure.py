"""Structured networks, and the settings of the two-species study."""

from functools import partial

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csgraph

from sweep.catalog.choices import Choice
from sweep.catalog.topologies import TOPOLOGIES
from sweep.pipeline.simulate import simulate
from sweep.simulation import links, topologies
from sweep.simulation.models.protocol import load_model
from sweep.simulation.streams import stream

PAIR = "[community]\ngrowth = [1, 2]\ncapacity = [1.5, 1.1]\n"


def one(chosen):
    result = simulate(chosen, 0, range(1), (np.inf,))
    return result, result.last.hosts.arcs.matrix(result.last.hosts.alpha)


def test_producers_and_consumers_help_each_other_and_harm_their_own(settings):
    plain, structured = (
        simulate(settings(f"hosts.count = 20\ncommunity.topology = '{name}'"), 0, range(50), (0.0,))
        for name in ("random", "producer-consumer")
    )
    expected = np.kron([[-1, 1], [1, -1]], np.ones((5, 5)))
    assert (structured.interaction * expected >= 0).all()
    same = plain.counts["attempts"] == structured.counts["attempts"]
    np.testing.assert_array_equal(abs(plain.interaction[same]), abs(structured.interaction[same]))


def placed(topology, species, arcs, seed=0):
    """As a (species, partner) matrix of flags."""
    place = topologies.arc_placer(Choice.parse(topology, TOPOLOGIES))
    cells = place(np.random.default_rng(seed), species, arcs)
    assert len(set(cells)) == len(cells) == arcs
    return np.isin(np.arange(species**2), cells).reshape(species, species)


@given(st.integers(0, 10**6), st.integers(2, 25), st.floats(0, 1), st.none() | st.floats(0, 1))
@pytest.mark.parametrize(
    "topology",
    [
        *({"name": name} for name in TOPOLOGIES),
        {"name": "hub", "hubs": "separate"},
        {"name": "small-world", "rewiring": 1},
        {"name": "klemm-eguiluz", "mu": 0.7},
    ],
    ids=str,
)
def test_arcs_and_reciprocity_are_exact(topology, seed, species, density, reciprocity):
    arcs = round(density * species * (species - 1))
    options = {} if reciprocity is None else {"reciprocity": reciprocity}
    matrix = placed(topology | options, species, arcs, seed)
    assert matrix.sum() == arcs
    assert not matrix.diagonal().any()
    mutual, fewest = (matrix & matrix.T).sum(), max(0, 2 * arcs - species * (species - 1))
    if reciprocity is not None:
        assert abs(mutual - max(reciprocity * arcs, fewest)) <= 1
    elif topology["name"] in ("small-world", "scale-free", "klemm-eguiluz"):
        assert mutual == fewest


def shapes(graphs):
    """Clustering, largest degree and efficiency, as (graph, statistic)."""
    return np.array(
        [
            (nx.average_clustering(g), max(dict(g.degree).values()), nx.global_efficiency(g))
            for g in graphs
        ]
    )


def ours(topology, arcs=300):
    return shapes(nx.Graph(placed(topology, 100, arcs, seed)) for seed in range(40))


@pytest.mark.parametrize("rewiring", [0, 0.1, 0.5])
def test_small_worlds_are_like_those_of_networkx(rewiring):
    theirs = shapes(nx.watts_strogatz_graph(100, 6, rewiring, seed) for seed in range(40))
    found = ours({"name": "small-world", "rewiring": rewiring})
    np.testing.assert_allclose(found.mean(axis=0), theirs.mean(axis=0), rtol=0.08)


def test_scale_free_graphs_are_like_those_of_networkx():
    theirs = shapes(
        nx.barabasi_albert_graph(100, 3, seed, nx.complete_graph(4)) for seed in range(40)
    )
    np.testing.assert_allclose(ours("scale-free", 294).mean(axis=0), theirs.mean(axis=0), rtol=0.1)


def test_mu_leads_from_clustered_chains_to_scale_free_graphs():
    chain, usual, mixed = (
        ours({"name": "klemm-eguiluz", "mu": mu}).mean(axis=0) for mu in (0, 0.1, 1)
    )
    assert chain[0] > 0.7  # The limit for many links a node is 5/6.
    assert usual[0] > 3 * mixed[0]
    large = (placed({"name": "klemm-eguiluz", "mu": mu}, 2000, 6000) for mu in (0, 0.1))
    long, short = (csgraph.shortest_path(graph, directed=False).mean() for graph in large)
    assert long > 1.5 * short
    np.testing.assert_allclose(mixed, ours("scale-free").mean(axis=0), rtol=0.15)


@pytest.mark.parametrize("name", ["small-world", "scale-free", "klemm-eguiluz"])
def test_neither_direction_nor_degree_goes_with_a_species_index(name):
    matrices = np.array([placed(name, 10, 15, seed) for seed in range(2000)])
    assert stats.chisquare(matrices.sum(axis=0)[~np.eye(10, dtype=bool)]).pvalue > 0.001


def test_attachment_goes_with_the_square_of_degree():
    """A tree of three has degrees 2, 1 and 1, so the fourth node joins its centre 4 times in 6."""
    rng = np.random.default_rng(0)
    stars = [
        np.bincount(links.grow_by_attachment(rng, 4, 3, 2).ravel()).max() == 3 for _ in range(4000)
    ]
    assert stats.binomtest(sum(stars), 4000, 4 / 6).pvalue > 0.001


def test_hubs_have_far_more_arcs_in_and_out_and_can_be_any_species():
    rng = np.random.default_rng(0)
    largest = {}
    for place in (topologies.random, topologies.hub):
        ends = np.array([np.divmod(place(rng, 50, 100), 50) for _ in range(500)])
        degrees = np.apply_along_axis(np.bincount, -1, ends, minlength=50)
        largest[place] = degrees.max(axis=-1).mean(axis=0)
    assert (largest[topologies.hub] > 4 * largest[topologies.random]).all()
    assert stats.chisquare(np.bincount(degrees[:, 0].argmax(axis=-1))).pvalue > 0.001


@pytest.mark.parametrize(("hubs", "low", "high"), [("shared", 0.15, 1), ("separate", 0, 0.06)])
def test_whether_the_largest_hub_in_is_also_that_out(settings, hubs, low, high):
    text = f"species = 40\narcs_per_species = 2\ntopology = {{ name = 'hub', hubs = '{hubs}' }}"
    model = load_model(settings(f"[community]\n{text}"))
    networks = model.draw([partial(stream, 0, n, 1) for n in range(400)])
    arcs = np.array([network.arcs.matrix(network.strength) != 0 for network in networks])
    assert low < (arcs.sum(axis=1).argmax(axis=1) == arcs.sum(axis=2).argmax(axis=1)).mean() < high


def test_normal_variation_with_a_spread_for_each_arc(settings):
    text = (
        "matrix = [[0, 0.05], [-0.1, 0]]\n[hosts]\ncount = 3000\ninteraction_variation = 'normal'\n"
    )
    _, alpha = one(settings(PAIR + text + "interaction_sd = [[0, 0.1], [0.01, 0]]"))
    assert stats.kstest(alpha[:, 0, 1], stats.norm(0.05, 0.1).cdf).pvalue > 0.001
    assert stats.kstest(alpha[:, 1, 0], stats.norm(-0.1, 0.01).cdf).pvalue > 0.001


@pytest.mark.parametrize("variation", ["normal", "lognormal"])
def test_tied_arcs_are_equally_strong_in_every_host(settings, variation):
    text = "community = { species = 6, density = 0.7, reciprocal = 'tied' }\n"
    result, alpha = one(settings(text + f"hosts.interaction_variation = '{variation}'"))
    (strength,) = result.interaction
    both = strength * strength.T != 0
    assert set(np.sign(strength * strength.T)[~np.eye(6, dtype=bool)]) == {-1, 0, 1}
    np.testing.assert_array_equal(abs(strength)[both], abs(strength.T)[both])
    ratio = alpha[:, both] / alpha.mT[:, both]
    assert (ratio == np.sign(strength * strength.T)[both]).all()
    assert (alpha[:, strength != 0].std(axis=0) > 0).all()


def test_two_species_coexist_exactly_where_theory_says(settings):
    text = (
        "matrix = [[0, 0.01], [0.01, 0]]\n[hosts]\ncount = 2000\ninteraction_variation = 'normal'\n"
    )
    text += "interaction_sd = 0.8\n[dynamics]\nextinct_below = 0"
    result, alpha = one(settings(PAIR + text))
    a12, a21 = 0.01 + 0.8 * result.last.streams("host strength").standard_normal((9000, 2)).T
    # Each can invade the other, and their mutual benefit does not outweigh self-limitation.
    coexist = (a12 > -1 / 1.1) & (a21 > -1 / 1.5) & (a12 * a21 < 1 / (1.5 * 1.1))
    tried = slice(2000 + result.counts["replaced"][0])
    np.testing.assert_array_equal(np.sort(alpha[:, 0, 1]), np.sort(a12[tried][coexist[tried]]))
    runaway = (a12 > 0) & (a12 * a21 > 1 / (1.5 * 1.1))
    assert result.counts["diverged"][0] == runaway[tried].sum() > 0
