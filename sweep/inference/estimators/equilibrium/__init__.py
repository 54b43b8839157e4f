"""The parts of the estimator `steady-state`, which infers directed arcs from hosts at equilibrium.

An arc is the effect of a partner on a species. The modules take these steps:

1. `equations` regresses each species on the others, which proposes partners and measures their
   effects. For shares and counts, it also estimates each host's hidden total.
2. `arcs` tests each proposed partner, with the rank test in `rank_test`. It takes hosts' sizes
   from `references`, and the traits that could confound a test from `background`.
3. `exclusions` tests whether two species are found together too seldom.

Throughout, `profiles` is the table as it was measured, as a (species, host) array.
"""
