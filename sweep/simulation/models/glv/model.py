"""The gLV solver, as a model that the rest of the package can use."""

import math
from functools import partial

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.simulation.hosts import HostStatus, Outcome
from sweep.simulation.models.glv import equilibrium, trajectory
from sweep.simulation.models.glv.contraction import gauss_seidel
from sweep.simulation.models.glv.equation import RUNAWAY, feedback_among
from sweep.simulation.models.glv.losses import count_losses
from sweep.simulation.models.glv.proofs import batches, interior_point
from sweep.simulation.models.pairwise import PairwiseHosts, PairwiseModel
from sweep.simulation.models.protocol import SlowestRates
from sweep.simulation.removals import Losses

# At most a quarter of the hosts fail in an attempt that passes. The chance that so many of those
# come first is below 1e-9.
RUN_OF_FAILURES = 16


class LotkaVolterra(PairwiseModel):
    """Generalized Lotka-Volterra dynamics. `Model` says what each method is for."""

    def advance(self, hosts: PairwiseHosts, times: Floats) -> Floats:
        return trajectory.advance(hosts, times, self.rtol).state

    def settle(self, hosts: PairwiseHosts) -> Outcome:
        return equilibrium.settle(hosts, self.rtol)

    def settle_or_give_up(self, hosts: PairwiseHosts, most_failures: int) -> Outcome:
        return equilibrium.settle(hosts, self.rtol, partial(self._too_many, hosts, most_failures))

    def _too_many(self, hosts: PairwiseHosts, most_failures: int, so_far: Outcome) -> bool:
        """Return whether too many hosts are sure to fail, so that the rest need no integration."""
        failed = self.failed(hosts, so_far)
        if most_failures < len(hosts) and failed[:RUN_OF_FAILURES].all():
            return True
        to_spare = most_failures - int(failed.sum())
        undecided = np.flatnonzero(so_far.status == HostStatus.UNFINISHED.value)
        if self.settings.dynamics.on_extinction == "redraw" and 0 <= to_spare < len(undecided):
            # All of a host's species can persist, at rest or in a cycle, only around a fixed point
            # at which all are positive.
            for batch in batches(hosts, undecided):
                to_spare -= int((interior_point(hosts[batch]) < 0).any(axis=1).sum())
                if to_spare < 0:
                    break
        return to_spare < 0

    def seem_to_diverge(self, hosts: PairwiseHosts) -> Flags:
        """Guess from whether Gauss-Seidel runs away, for a hundredth of the work of settling."""
        is_bounded = gauss_seidel(hosts).state.max(axis=1) < RUNAWAY * hosts.capacity.max(axis=1)
        return np.asarray(~is_bounded)

    def count_losses(self, hosts: PairwiseHosts, truth: Floats) -> Losses:
        return count_losses(hosts, self.least_alive, self.rtol)

    def slowest_rates(self, hosts: PairwiseHosts, equilibrium: Floats) -> SlowestRates:
        """Take them from the Jacobian of a host that has the median of every parameter."""
        alive = np.asarray((equilibrium > 0).any(axis=0))
        if not alive.any():
            return SlowestRates(math.inf, math.inf)
        medians = {
            name: np.median(getattr(hosts, name), axis=0, keepdims=True)
            for name in ("initial", "growth", "capacity", "alpha")
        }
        typical = PairwiseHosts(arcs=hosts.arcs, **medians)
        abundance = np.nanmedian(np.where(equilibrium > 0, equilibrium, np.nan)[:, alive], axis=0)
        growth = typical.growth[0, alive]
        with np.errstate(over="ignore", invalid="ignore"):
            jacobian = (growth * abundance)[:, None] * feedback_among(typical, 0, alive)
        fits_a_table = np.asarray((equilibrium < np.finfo(np.float32).max).all(axis=1))
        if not np.isfinite(jacobian).all() and not fits_a_table.all():
            # The other hosts are left out of the results in any case.
            return self.slowest_rates(hosts[fits_a_table], equilibrium[fits_a_table])
        return SlowestRates(np.abs(np.linalg.eigvals(jacobian).real).min(), growth.min())
