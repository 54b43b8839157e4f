"""Generalized Lotka-Volterra dynamics: dN_i/dt = r_i N_i (1 - N_i / K_i + sum_j α_ij N_j).

Start at `model.py`, which is all that the rest of the package sees. `trajectory.py` finds where
hosts are at given times, and `equilibrium.py` where they end up. The other files serve those two.

Most kernels work on WIDTH hosts at once, one in each lane (see `sweep.compiled.lanes`), and so use
`where` in place of `if`. They copy a group of hosts into a scratch array, whose rows are named by
constants. The array itself is used to read or write one host, and its view `as_lanes` to compute.
"""
