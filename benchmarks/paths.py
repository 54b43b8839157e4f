"""`glasso` and `neighbourhood` beside scikit-learn, on one path of penalties and one core.

Usage: benchmarks/run paths

Errors are the largest differences from a solution at a far tighter tolerance. scikit-learn gets its
default tolerances, and the correlation matrix ready made.
"""

import warnings
from functools import partial

import numpy as np
from sklearn.covariance import graphical_lasso
from sklearn.linear_model import lasso_path
from timing import best_seconds, use_one_core

from sweep.inference.compositions import clr
from sweep.inference.lasso import Glasso, Neighbourhoods
from sweep.pipeline.assess import observe
from sweep.pipeline.simulate import simulate
from sweep.study.load import load

SIZES = [(10, 300), (30, 100), (125, 100), (200, 1000)]  # Species and hosts.


def table(species: int, hosts: int) -> np.ndarray:
    changes = {"community.species": species, "hosts.count": hosts, "measurement.scale": "counts"}
    settings = load("berry-widder-standard", changes).scenarios[0].settings
    counts = observe(simulate(settings, 0, range(1), (np.inf,)), settings)["abundance"][0, 0]
    ratios = clr(counts.T.astype(float)).T
    return (ratios - ratios.mean(axis=0)) / ratios.std(axis=0)


def ours(method, part, correlation, penalties, **options):
    fit, path = method(correlation, **options), []
    for penalty in penalties:
        fit.fit(penalty)
        path.append(getattr(fit, part).copy())
    return np.array(path)


def their_glasso(_, correlation, penalties):
    identity = np.eye(len(correlation))
    return np.array([graphical_lasso(correlation + p * identity, p)[0] for p in penalties])


def their_neighbourhoods(values, correlation, penalties):
    hosts, species = values.shape
    path, gram = np.zeros((len(penalties), species, species)), correlation * hosts
    for n in range(species):
        rest = np.arange(species) != n
        ready = {"precompute": gram[np.ix_(rest, rest)], "Xy": gram[n, rest], "check_input": False}
        others = np.asfortranarray(values[:, rest])
        path[:, n, rest] = lasso_path(others, values[:, n].copy(), alphas=penalties, **ready)[1].T
    return path


def main() -> None:
    use_one_core()
    warnings.simplefilter("ignore")
    methods = {
        "glasso": (partial(ours, Glasso, "covariance"), their_glasso),
        "neighbourhood": (partial(ours, Neighbourhoods, "coefficients"), their_neighbourhoods),
    }
    for species, hosts in SIZES:
        values = table(species, hosts)
        correlation = values.T @ values / hosts
        # Far past where StARS stops: the last has a fifth of the pairs or more.
        penalties = abs(correlation - np.eye(species)).max() * np.geomspace(1, 0.05, 20)
        for name, (mine, theirs) in methods.items():
            both = {
                "ours": partial(mine, correlation, penalties),
                "theirs": partial(theirs, values, correlation, penalties),
            }
            exact = mine(correlation, penalties, tolerance=1e-8)
            errors = " and ".join(f"{abs(run() - exact).max():.0e}" for run in both.values())
            seconds = best_seconds(both, 1 if species > 100 else 5)
            print(
                f"{name}, {species} species in {hosts} hosts: {seconds['ours'] * 1e3:.1f} ms, "
                f"{seconds['theirs'] / seconds['ours']:.1f} times as fast; errors {errors}",
                flush=True,
            )


if __name__ == "__main__":
    main()
