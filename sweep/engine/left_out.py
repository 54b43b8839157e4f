"""Telling the user of hosts that a run has left out of its tables."""

import logging
from collections import Counter

import numpy as np

from sweep.store.results import Piece
from sweep.study.study import Study

MOST_SCENARIOS = 5
log = logging.getLogger(__name__)


class LeftOut:
    """A tally of the hosts that a run has left out, by scenario."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._networks: Counter[int] = Counter()  # By row: how many have lost a host.
        self._worst: dict[int, tuple[int, int]] = {}  # By row: the most hosts lost, and where.

    def add(self, piece: Piece) -> None:
        """Take account of these results."""
        if "left_out" not in piece.results:
            return
        hosts = np.nan_to_num(piece.results["left_out"]).max(axis=1)  # At the worst time.
        if hosts.any():
            self._networks[piece.row] += int((hosts > 0).sum())
            worst = int(hosts.max()), piece.networks[hosts.argmax()]
            self._worst[piece.row] = max(worst, self._worst.get(piece.row, worst))

    def report(self) -> None:
        """Name the scenarios that lost hosts, each with the network that lost most."""
        if not self._worst:
            return
        lines = ["Hosts that diverged, or swung too fast to be followed, were left out of tables:"]
        rows = sorted(self._worst, key=lambda row: self._worst[row], reverse=True)
        for row in rows[:MOST_SCENARIOS]:
            scenario, (hosts, network) = self._study.scenarios[row], self._worst[row]
            lines.append(
                f"  {scenario.label}: in {self._networks[row]:,} network(s), and most in network "
                f"{network}, {hosts:,} of {scenario.settings.hosts.count:,}"
            )
        if len(rows) > MOST_SCENARIOS:
            lines.append(f"  and in {len(rows) - MOST_SCENARIOS:,} more scenario(s)")
        lines.append(
            "The variable left_out counts them. To keep them, sample earlier, or weaken the "
            "interactions: a strength times its partner's capacity is usually below 1."
        )
        log.warning("\n".join(lines))
