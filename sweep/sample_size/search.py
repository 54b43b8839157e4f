"""`sweep power`: an ordinary sweep over the number of hosts, which grows towards the answer.

Here a "case" is a scenario of the user's study, whatever its number of hosts.
"""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from sweep.catalog.variables import RULES
from sweep.engine.plan import Plan
from sweep.engine.run import Connect, execute, runnable
from sweep.engine.units import check_units
from sweep.errors import InputError
from sweep.sample_size.curves import Curve, Targets
from sweep.store.location import Location
from sweep.store.store import Store
from sweep.study.entries import flatten
from sweep.study.files import find, read, shipped
from sweep.study.matrices import with_paths_from
from sweep.study.method import Method
from sweep.study.study import BASE, Scenario, Study

FEWEST_HOSTS = 5
_FIRST_DOUBLINGS = 4  # The first round tries so many numbers of hosts, beside the study's own.
_HOSTS = "hosts.count"


@dataclass(frozen=True)
class Answer:
    """What a search found, and where it stored its results."""

    location: Location
    time: float  # The sampling time that the curves are for.
    most: int  # The answer is among no more hosts than this.
    own_hosts: Mapping[str, int]  # By case: the number that the study itself has.
    curves: Mapping[tuple[str, str], Curve]  # By case and estimator.
    without_arcs: set[str]  # The cases in which every edge is false.


class Search:
    """A search for the number of hosts at which each case and estimator reaches the targets."""

    def __init__(
        self,
        path: Path,
        location: Location,
        overrides: Mapping[str, Any],
        targets: tuple[float, float],
        rule: str,
    ) -> None:
        """Check the study at `path`. `targets` are a sensitivity and a precision under `rule`."""
        self._path = path
        self._location = location
        self._targets = Targets(*targets)
        self._rule = rule
        self._overrides = {key: value for key, value in flatten(overrides) if key != _HOSTS}
        self._given = runnable(path, overrides)
        check_units(self._given, str(path))
        # By case: the numbers of hosts that have been run.
        self._tried: dict[str, set[int]] = {_case(s): set() for s in self._given.scenarios}

    def run(self, most: int, connect: Connect) -> Answer:
        """Double the hosts, to at most `most`, and then narrow down where the targets are met."""
        scenarios = self._given.scenarios
        own_hosts = {_case(s): s.settings.hosts.count for s in scenarios}
        without_arcs = {_case(s) for s in scenarios if not s.settings.community.arcs}
        doublings = sorted({min(FEWEST_HOSTS * 2**n, most) for n in range(20)})
        wanted = {case: {count} for case, count in own_hosts.items()}
        for case in wanted.keys() - without_arcs:
            wanted[case].update(doublings[:_FIRST_DOUBLINGS])

        with ExitStack() as stack:
            client = None

            def connect_once(tasks: int) -> Any:
                """Return one cluster for all the rounds, which is started when first needed."""
                nonlocal client
                client = client or stack.enter_context(connect(max(tasks, 64)))
                return nullcontext(client)

            while any(wanted.values()):
                curves = self._run_round(wanted, connect_once)
                wanted = {case: set() for case in own_hosts}
                for (case, _), curve in curves.items():
                    if case not in without_arcs:
                        wanted[case] |= _to_try(curve.up_to(most), doublings, self._tried[case])
        return Answer(self._location, self._given.times[-1], most, own_hosts, curves, without_arcs)

    def _run_round(
        self, wanted: Mapping[str, set[int]], connect: Connect
    ) -> dict[tuple[str, str], Curve]:
        """Add these numbers of hosts to the store, by case, and return all the curves so far."""
        for case, counts in wanted.items():
            self._tried[case] |= counts
        study = self._study_with(sorted(set().union(*self._tried.values())))
        tried = (s for s in study.scenarios if s.settings.hosts.count in self._tried[_case(s)])
        study = replace(study, scenarios=tuple(tried))
        for _, failure in execute([Plan(study, self._location)], connect, progress=True):
            if failure:
                raise failure
        store = Store.open(self._location.path)
        return {
            (case, method.label): self._read_curve(store, study, case, method)
            for case in self._tried
            for method in study.estimators
        }

    def _study_with(self, counts: list[int]) -> Study:
        """Return the user's study with these numbers of hosts as its last axis, and no detail."""
        as_written = with_paths_from(read(self._path), self._path.parent)
        content = {key.strip().lower(): part for key, part in as_written.items()}
        extends = content.get("extends")
        if isinstance(extends, str):  # The copy is in another folder, so a path must be absolute.
            parent = find(extends, self._path.parent).resolve()
            content["extends"] = extends if parent == shipped().get(extends) else str(parent)
        axes = {key: values for key, values in flatten(content.get("vary", {})) if key != _HOSTS}
        figure = {
            "x": _HOSTS,
            "score": ["sensitivity", "precision"],
            "at": {"rule": self._rule},
            "colour": "scenario" if "scenarios" in content else "estimator",
        }
        content |= {
            "vary": axes | {_HOSTS: counts},
            "claims": {},
            "figures": {"curve": figure},
            "detail": 0,
            "analyses": [],
        }
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{self._path.stem}-power.toml")
            path.write_text(tomli_w.dumps(content), encoding="utf-8")
            try:
                # An earlier search may have gone on to more hosts, which still belong.
                return replace(runnable(path, self._overrides), is_partial=True)
            except InputError as error:
                reason = str(error).replace(str(path), str(self._path))
                raise InputError(
                    f"sweep power adds {_HOSTS} = {counts} to [vary], but:\n{reason}"
                ) from None

    def _read_curve(self, store: Store, study: Study, case: str, method: Method) -> Curve:
        """Return one estimator's stored scores in one case, at the study's last time."""
        # An estimator that needs more hosts than species starts further along.
        hosts_by_row = {
            store.row(scenario.label): scenario.settings.hosts.count
            for scenario in study.scenarios
            if _case(scenario) == case and not method.objection(scenario.settings, study.times)
        }
        rows = sorted(hosts_by_row)
        hosts = np.array([hosts_by_row[row] for row in rows], int)
        places: dict[str, Any] = {
            "scenario": rows,
            "network": range(study.networks),
            "time": [len(study.times) - 1],
            "estimator": [[stored.label for stored in store.study.estimators].index(method.label)],
            "rule": [RULES.index(self._rule)],
        }

        def scores(name: str) -> Any:
            if not rows:
                return np.empty((0, study.networks))
            return store.select(name, places)[hosts.argsort(), :, 0, 0, 0]

        return Curve(
            np.sort(hosts), scores("sensitivity"), scores("precision"), scores("fp"), self._targets
        )


def _to_try(curve: Curve, doublings: list[int], tried: set[int]) -> set[int]:
    """Return the next doubling until more would tell no more, and then a number near the answer."""
    doubling = min(set(doublings) - tried, default=None)
    if doubling and (doubling < curve.hosts.max(initial=0) or not curve.is_long_enough):
        return {doubling}
    closer = curve.next_hosts()
    return {closer} - tried if closer else set()


def _case(scenario: Scenario) -> str:
    """Return the scenario's label without its number of hosts."""
    parts = [part for part in scenario.label.split(", ") if not part.startswith(f"{_HOSTS}=")]
    return ", ".join(parts) or BASE
