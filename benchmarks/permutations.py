"""1000 permutations of one of Berry and Widder's standard tables, beside plain loops, on one core.

Usage: benchmarks/run permutations [KEY=VALUE ...]

`sweep` is timed from the table to the edges. A loop is timed for its permutations alone, and the
slow ones for a sample of the pairs and permutations, which is then scaled up.
"""

import sys
from functools import partial

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.metrics import mutual_info_score
from timing import best_seconds, use_one_core

from sweep.catalog.choices import Choice
from sweep.catalog.estimators import ESTIMATORS
from sweep.inference.information import equal_frequency
from sweep.inference.networks import infer
from sweep.pipeline.assess import observe
from sweep.pipeline.simulate import simulate
from sweep.study.load import load, parse_overrides
from sweep.study.settings import Inference

PERMUTATIONS, NETWORKS = 1000, 4
rng = np.random.default_rng(0)


def products(profiles, count):
    unit = stats.zscore(profiles, axis=1)
    observed, extreme = np.abs(unit @ unit.T) * (1 - 1e-12), np.zeros((len(unit),) * 2, int)
    for _ in range(count):
        extreme += np.abs(unit @ unit[:, rng.permutation(unit.shape[1])].T) >= observed


def distances(metric, profiles, count):
    """Shuffling is left out, so this is less than any loop that calls pdist has to do."""
    for _ in range(count):
        pdist(profiles, metric)


def pair_by_pair(function, profiles, count):
    for _ in range(count):
        i, j = rng.choice(len(profiles), 2, replace=False)
        function(profiles[i], rng.permutation(profiles[j]))


def sparcc(counts, count):
    """Whole tables with posterior-mean fractions, and up to ten exclusions."""
    logs, species = np.log1p(counts), len(counts)
    for _ in range(count):
        covariance = np.cov(rng.permuted(logs, axis=1))
        ratios = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
        kept = 1 - np.eye(species)
        for _ in range(11):
            own = np.linalg.solve(kept + np.diag(kept.sum(axis=1)), (kept * ratios).sum(axis=1))
            own = np.maximum(own, 1e-10)
            correlation = (np.add.outer(own, own) - ratios) / (2 * np.sqrt(np.outer(own, own)))
            i, j = divmod(np.abs(correlation * kept).argmax(), species)
            if abs(correlation[i, j]) <= 0.1:
                break
            kept[i, j] = kept[j, i] = 0


def loop(name, table):
    """A sample of the plain loop's work, and how many such samples make the whole."""
    profiles = table.T[table.std(axis=0) > 0].astype(float)
    pairs = len(profiles) * (len(profiles) - 1) // 2
    bins = equal_frequency(profiles, round(len(table) ** (1 / 3)))
    job, count, whole = {
        "pearson": (partial(products, profiles), 200, PERMUTATIONS),
        "spearman": (partial(products, stats.rankdata(profiles, axis=1)), 200, PERMUTATIONS),
        "bray-curtis": (partial(distances, "braycurtis", profiles), 50, PERMUTATIONS),
        "jaccard": (partial(distances, "jaccard", profiles > 0), 50, PERMUTATIONS),
        "kendall": (partial(pair_by_pair, stats.kendalltau, profiles), 100, pairs * PERMUTATIONS),
        "mutual-information": (
            partial(pair_by_pair, mutual_info_score, bins),
            100,
            pairs * PERMUTATIONS,
        ),
        "sparcc": (partial(sparcc, profiles), 30, PERMUTATIONS),
    }[name]
    return partial(job, count), whole / count


def main() -> None:
    use_one_core()
    overrides = parse_overrides(sys.argv[1:])
    settings = load("berry-widder-standard", overrides).scenarios[0].settings
    simulation = simulate(settings, 1, range(NETWORKS), (np.inf,))
    print("estimator           loop ms  fixed ms    ratio  adaptive ms  over fixed")
    for name, estimator in ESTIMATORS.items():
        if not estimator.measure or name == "clr-pearson":  # That is `pearson` on another table.
            continue
        seen = settings.changed({"measurement.scale": estimator.scale or "absolute"})
        tables = observe(simulation, seen)["abundance"][:, 0]
        test = partial(infer, tables, Choice.parse(name, ESTIMATORS))
        plain, scale = loop(name, tables[0])
        jobs = {
            "loop": plain,
            "fixed": partial(test, Inference(permutations=PERMUTATIONS), np.random.default_rng),
            "adaptive": partial(test, Inference(), np.random.default_rng),
        }
        seconds = best_seconds(jobs, 3)
        slow, fixed, adaptive = 1e3 * np.array([*seconds.values()]) / [1 / scale, *[NETWORKS] * 2]
        print(
            f"{name:18} {slow:8.0f} {fixed:9.1f} {slow / fixed:8.1f} "
            f"{adaptive:12.1f} {adaptive / fixed:11.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
