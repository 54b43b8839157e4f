"""Studies for the tests of plots, the explorer and the report."""

GRID = """
title = "A grid"
networks = 40
detail = 10
times = [20, 50, "equilibrium"]
estimators = ["partial-pearson", "spearman"]
inference.test = "analytic"

[scenarios.base]
[scenarios.noisy]
measurement.noise = 0.05
[scenarios.varied]
hosts.interaction_sd = 1

[vary]
hosts.count = [10, 30, 100, 300]

[claims.more-hosts-help]
says = "More hosts give a higher F1"
of = { hosts.count = 300, time = "equilibrium", estimator = "spearman" }
minus = { hosts.count = 30 }
above = 0
"""

SHAPES = """
networks = 12
estimators = ["spearman", "mutual-information"]
extends = "berry-widder-standard"
analyses = ["keystones"]
community.species = 35
hosts.count = 40
inference.permutations = 400
inference.correction = "none"
scoring.min_strength = 0.1

[axes.kind]
values = ["even", "hubs"]
community.topology = ["random", "scale-free"]
community.arcs_per_species = [2, 3]
"""

# Each of these would do harm if it were taken for markup, TeX, a template or a formula.
MARKUP = "<img src=x onerror=alert(1)>"
TEX = "$$\\\\frac{ {x} @y $$"
FORMULA = "=1+1"
HOSTILE = f"""
title = "</script></title>{MARKUP}"
networks = 5
estimators = [
    {{ name = "pearson", label = "{FORMULA}" }},
    {{ name = "spearman", label = "{MARKUP}" }},
]
inference.test = "analytic"
hosts.count = 40

[scenarios."{MARKUP}"]
[scenarios."{TEX}"]
hosts.count = 50
[scenarios."{FORMULA}"]
hosts.count = 60

[claims."<b>claim</b>"]
says = "{MARKUP}"
above = 0

[figures.one]
title = "{MARKUP}"
x = "scenario"
colour = "estimator"

[figures.two]
x = "estimator"
facet = "scenario"
"""
