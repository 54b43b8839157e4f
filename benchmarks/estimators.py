"""Each estimator and test, from a simulated table to its edges, beside what else there is.

Usage: benchmarks/run estimators [ESTIMATOR...]

A peer that permutes is timed for 1000 permutations alone, against the adaptive test too. Against
the command it also pays for a process that imports it and reads the table with pandas.
"""

import sys
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import special, stats
from scipy.spatial.distance import pdist
from sklearn.covariance import graphical_lasso
from sklearn.linear_model import LassoLarsIC, lasso_path
from timing import SEED, Sample, command, python, row, scratch_folder, use_one_core

import sweep
from sweep.catalog.choices import Choice
from sweep.catalog.estimators import ESTIMATORS
from sweep.inference.entry import infer_networks
from sweep.inference.samples import Samples
from sweep.pipeline.observe import observe
from sweep.pipeline.simulate import simulate
from sweep.study.load import load
from sweep.study.settings import Inference

SIZES = [(40, 120), (40, 1200), (400, 120)]  # Species and hosts.
PERMUTATIONS = 1000
BATCH = 8  # A run gives a t test several tables at once.
rng = np.random.default_rng(SEED)


@cache
def table(species, hosts, scale):
    """Return a simulated table, and the name of a file that holds it."""
    changes = {"community.species": species, "hosts.count": hosts, "measurement.scale": scale}
    changes["measurement.relative_noise"] = 0.05
    settings = load("berry-widder-standard", changes).scenarios[0].settings
    values = observe(simulate(settings, SEED, range(1), (np.inf,)), settings)["abundance"][0, 0]
    frame = pd.DataFrame(values[:, values.std(axis=0) > 0].astype(float)).add_prefix("OTU")
    frame.to_csv(file := f"{species}-{hosts}-{scale}.csv")
    return frame, file


def clr(profiles):
    return (logs := np.log1p(profiles)) - logs.mean(axis=0)


def t_test(transform, partial_out, profiles):
    species, hosts = profiles.shape
    r, freedom = np.corrcoef(transform(profiles)), hosts - 2
    if partial_out:
        r, freedom = np.linalg.inv(r), hosts - species
        r = -r / np.sqrt(np.outer(r.diagonal(), r.diagonal()))
    r = r[np.triu_indices(species, 1)]
    p = 2 * special.stdtr(freedom, -abs(r) * np.sqrt(freedom / (1 - r**2)))
    return stats.false_discovery_control(p) <= 0.05


def analytic(transform, partial_out=False):
    return lambda profiles: Sample(partial(t_test, transform, partial_out, profiles), 1)


def products(transform):
    def loop(unit, observed, extreme):
        for _ in range(50):
            extreme += np.abs(unit @ unit[:, rng.permutation(unit.shape[1])].T) >= observed

    def sample(profiles):
        unit = stats.zscore(transform(profiles), axis=1)
        ready = unit, np.abs(unit @ unit.T), np.zeros((len(unit),) * 2, int)
        return Sample(partial(loop, *ready), PERMUTATIONS / 50)

    return sample


def distances(metric, transform):
    """Shuffling is left out, so this is less than any loop that calls pdist has to do."""
    return lambda profiles: Sample(partial(pdist, transform(profiles), metric), PERMUTATIONS)


def concordances(profiles):
    """One product a shuffle, of the signs of the differences between hosts."""
    one, other = np.triu_indices(profiles.shape[1], 1)
    values = ranks(profiles).astype(np.float32)

    def signs(rows):
        return np.sign(rows.take(one, axis=1) - rows.take(other, axis=1))

    fixed = signs(values)
    return Sample(lambda: fixed @ signs(rng.permutation(values, axis=1)).T, PERMUTATIONS)


def joint_entropies(profiles):
    """One product a shuffle gives every pair's table of bins."""
    species, hosts = profiles.shape
    bins = round(hosts ** (1 / 3))
    places = (ranks(profiles) - 0.5) * bins // hosts
    member = (places[:, None] == np.arange(bins)[:, None]).reshape(-1, hosts).astype(np.float32)

    def loop():
        for _ in range(5):
            joint = member @ member[:, rng.permutation(hosts)].T
            (joint * np.log(np.maximum(joint, 1))).reshape(species, bins, species, bins).sum((1, 3))

    return Sample(loop, PERMUTATIONS / 5)


def sparcc(counts):
    """One shuffled table, with posterior-mean fractions and up to ten exclusions."""
    covariance, species = np.cov(rng.permuted(np.log1p(counts), axis=1)), len(counts)
    ratios = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
    kept = 1 - np.eye(species)
    for _ in range(11):
        variance = np.linalg.solve(kept + np.diag(kept.sum(axis=1)), (kept * ratios).sum(axis=1))
        variance = np.maximum(variance, 1e-10)
        correlation = (np.add.outer(variance, variance) - ratios) / (
            2 * np.sqrt(np.outer(variance, variance))
        )
        i, j = divmod(np.abs(correlation * kept).argmax(), species)
        if abs(correlation[i, j]) <= 0.1:
            break
        kept[i, j] = kept[j, i] = 0


def proportionality(counts):
    ratios, upper = clr(counts), np.triu_indices(len(counts), 1)

    def rho(values):
        covariance = np.cov(values)
        return abs(2 * covariance / np.add.outer(*[covariance.diagonal()] * 2))[upper]

    null = np.sort(np.concatenate([rho(rng.permuted(ratios, axis=1)) for _ in range(100)]))
    return stats.false_discovery_control(1 - null.searchsorted(rho(ratios)) / len(null))


def stars(path):
    """One subsample of 20, down to where our own selection stops, and not the whole path."""

    def sample(counts):
        ratios = stats.zscore(clr(counts), axis=1)
        largest = abs(np.corrcoef(ratios) - np.eye(len(ratios))).max()
        edges = sweep.infer(pd.DataFrame(counts.T), "neighbourhood", min_prevalence=0).edge
        last = np.sort(abs(np.corrcoef(ratios)), axis=None)[-len(ratios) - np.count_nonzero(edges)]
        penalties = largest * np.geomspace(1, 0.01, 30)
        hosts = ratios.shape[1]
        some = ratios[:, : int(10 * hosts**0.5 if hosts > 144 else 0.8 * hosts)]
        return Sample(partial(path, stats.zscore(some, axis=1), penalties[penalties >= last]), 20)

    return sample


def glasso_path(ratios, penalties):
    correlation = np.corrcoef(ratios)
    for penalty in penalties:
        graphical_lasso(correlation + penalty * np.eye(len(ratios)), penalty)


def lasso_paths(ratios, penalties):
    gram = ratios @ ratios.T
    for n in range(len(ratios)):
        rest = np.arange(len(ratios)) != n
        ready = {"precompute": gram[np.ix_(rest, rest)], "Xy": gram[n, rest], "check_input": False}
        lasso_path(ratios[rest].T, ratios[n], alphas=penalties, **ready)


def regressions(profiles):
    """A lasso path with the BIC, for five of the species."""
    for n in np.argsort(-np.count_nonzero(profiles, axis=1))[:5]:
        hosts = profiles[:, profiles[n] > 0]
        fit = LassoLarsIC("bic", noise_variance=0.01 * hosts[n].mean() ** 2)
        fit.fit(np.delete(hosts, n, axis=0).T, hosts[n])


def same(profiles):
    return profiles


def ranks_of_shares(counts):
    return ranks(counts / counts.sum(axis=0))


ranks = partial(stats.rankdata, axis=1)
# By estimator: the scale of its table, and for its analytic and its other test, the peer.
PEERS = {
    "partial-pearson": ("absolute", analytic(same, True), None),
    "partial-spearman": ("absolute", analytic(ranks, True), None),
    "pearson": ("absolute", analytic(same), products(same)),
    "spearman": ("absolute", analytic(ranks), products(ranks)),
    "clr-pearson": ("counts", analytic(clr), products(clr)),
    "kendall": ("absolute", None, concordances),
    "bray-curtis": ("absolute", None, distances("braycurtis", same)),
    "jaccard": ("absolute", None, distances("jaccard", lambda profiles: profiles > 0)),
    "mutual-information": ("absolute", None, joint_entropies),
    "sparcc": ("counts", None, lambda counts: Sample(partial(sparcc, counts), PERMUTATIONS)),
    "proportionality": ("counts", None, lambda counts: Sample(partial(proportionality, counts), 1)),
    "normalised-spearman": ("counts", None, analytic(ranks_of_shares)),
    "adjusted-ranks": ("counts", None, analytic(ranks_of_shares)),
    "neighbourhood": ("counts", None, stars(lasso_paths)),
    "glasso": ("counts", None, stars(glasso_path)),
    "steady-state": ("absolute", None, lambda x: Sample(partial(regressions, x), len(x) / 5)),
}
WITH_SCIKIT_LEARN = ("neighbourhood", "glasso", "steady-state")


def measure(name, words, peer, **settings):
    scale, estimator = PEERS[name][0], ESTIMATORS[name]
    sizes = [
        (species, hosts)
        for species, hosts in SIZES
        if not estimator.unmet_need(hosts, species, scale, "auto")
    ]
    library = "sklearn.linear_model" if name in WITH_SCIKIT_LEARN else "scipy.stats"
    options = [f"--{key}={value}" for key, value in (settings | {"scale": scale}).items()]
    contests = {"in_a_run": [], "python": [], "command": []}
    for size in sizes:
        frame, file = table(*size, scale)
        theirs = peer(frame.to_numpy().T.copy())
        given = Choice.parse(name, ESTIMATORS), Inference(**settings), np.random.default_rng
        start = python(f"import {library}, pandas; pandas.read_csv('{file}')")
        batch = BATCH if settings.get("test") == "analytic" else 1
        tables = [Samples(frame.to_numpy(), scale)] * batch
        jobs = {
            "in_a_run": (
                partial(infer_networks, tables, *given),
                Sample(theirs.job, theirs.parts * batch),
            ),
            "python": (
                partial(sweep.infer, frame, name, scale=scale, min_prevalence=0, **settings),
                theirs,
            ),
            "command": (
                command("infer", file, "--estimator", name, "--min-prevalence=0", *options),
                Sample(theirs.job, theirs.parts, start),
            ),
        }
        for interface, contest in jobs.items():
            contests[interface].append(contest)
    labels = "; ".join(f"{species} × {hosts}" for species, hosts in sizes)
    peer_name = "scikit-learn" if name in WITH_SCIKIT_LEARN else "NumPy, SciPy"
    row(f"`{name}`{words}", labels, peer_name, **contests)


def main(*names):
    for name in names or ESTIMATORS:
        _, quick, other = PEERS[name]
        if quick:
            measure(name, ", t test", quick, test="analytic")
        if ESTIMATORS[name].measure:
            measure(name, ", fixed", other, permutations=PERMUTATIONS)
            measure(name, ", adaptive", other)
        elif other:
            measure(name, "", other)


if __name__ == "__main__":
    use_one_core()
    warnings.simplefilter("ignore")
    with scratch_folder():
        main(*sys.argv[1:])
