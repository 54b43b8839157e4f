"""`sweep power`: an ordinary sweep over the number of hosts, which grows towards the answer."""

import tempfile
from collections.abc import Iterable, Mapping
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
from sweep.sample_size.curves import Curve
from sweep.store.dataset import arrays, select
from sweep.store.location import Location
from sweep.store.manifest import read_manifest
from sweep.study.entries import flatten
from sweep.study.files import find, read, shipped
from sweep.study.matrices import located
from sweep.study.study import BASE, Scenario, Study

FEWEST_HOSTS, _HOSTS = 5, "hosts.count"


@dataclass(frozen=True)
class Answer:
    location: Location
    time: float
    most: int  # The answer is among no more hosts than this.
    own_hosts: Mapping[str, int]  # By scenario: the number that the study itself has.
    curves: Mapping[tuple[str, str], Curve]  # By scenario and estimator.
    without_arcs: set[str]  # The scenarios in which every edge is false.


class Search:
    def __init__(
        self,
        path: Path,
        location: Location,
        overrides: Mapping[str, Any],
        targets: tuple[float, float],
        rule: str,
    ) -> None:
        self._path, self._location, self._targets, self._rule = path, location, targets, rule
        self._overrides = {key: value for key, value in flatten(overrides) if key != _HOSTS}
        self._own = runnable(path, overrides)
        check_units(self._own, str(path))
        self._tried: dict[str, set[int]] = {
            _case(scenario): set() for scenario in self._own.scenarios
        }

    def run(self, most: int, connect: Connect) -> Answer:
        own = {_case(s): s.settings.hosts.count for s in self._own.scenarios}
        empty = {_case(s) for s in self._own.scenarios if not s.settings.community.arcs}
        with ExitStack() as stack:
            clients: list[Any] = []

            def shared(tasks: int) -> Any:
                """One cluster for all the rounds, started when first needed."""
                clients[:] = clients or [stack.enter_context(connect(max(tasks, 64)))]
                return nullcontext(clients[0])

            ladder = sorted({min(FEWEST_HOSTS * 2**n, most) for n in range(20)})
            wanted = {case: {own[case], *ladder[: 0 if case in empty else 4]} for case in own}
            while any(wanted.values()):
                curves = self._extend(wanted, shared)
                wanted = {case: set() for case in own}
                for (case, _), curve in curves.items():
                    if case not in empty:
                        wanted[case] |= _next(curve.up_to(most), ladder, self._tried[case])
        return Answer(self._location, self._own.times[-1], most, own, curves, empty)

    def _extend(
        self, wanted: Mapping[str, set[int]], connect: Connect
    ) -> dict[tuple[str, str], Curve]:
        for case, counts in wanted.items():
            self._tried[case] |= counts
        study = self._study(sorted(set().union(*self._tried.values())))
        tried = (s for s in study.scenarios if s.settings.hosts.count in self._tried[_case(s)])
        study = replace(study, scenarios=tuple(tried))
        for _, failure in execute([Plan(study, self._location)], connect, progress=True):
            if failure:
                raise failure
        return dict(self._curves(study))

    def _study(self, counts: list[int]) -> Study:
        """The user's study with the numbers of hosts as its last axis, and only its scores kept."""
        content = {
            key.strip().lower(): part
            for key, part in located(read(self._path), self._path.parent).items()
        }
        if isinstance(name := content.get("extends"), str):
            parent = find(name, self._path.parent).resolve()
            content["extends"] = name if parent == shipped().get(name) else str(parent)
        axes = {key: some for key, some in flatten(content.get("vary", {})) if key != _HOSTS}
        figure: dict[str, Any] = {
            "x": _HOSTS,
            "score": ["sensitivity", "precision"],
            "at": {"rule": self._rule},
        }
        figure["colour"] = "scenario" if "scenarios" in content else "estimator"
        content |= {"vary": axes | {_HOSTS: counts}, "claims": {}, "figures": {"curve": figure}}
        content |= {"detail": 0, "analyses": []}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{self._path.stem}-power.toml")
            path.write_text(tomli_w.dumps(content), encoding="utf-8")
            try:
                # An earlier search may have gone on to more hosts, which still belong.
                return replace(runnable(path, self._overrides), is_partial=True)
            except InputError as error:
                said = str(error).replace(str(path), str(self._path))
                raise InputError(
                    f"sweep power adds {_HOSTS} = {counts} to [vary], but:\n{said}"
                ) from None

    def _curves(self, study: Study) -> Iterable[tuple[tuple[str, str], Curve]]:
        manifest = read_manifest(self._location)
        stored = arrays(self._location, manifest)
        columns = [method.label for method in manifest.study.estimators]
        for case in self._tried:
            own = sorted((manifest.labels[s.label], s) for s in study.scenarios if _case(s) == case)
            for method in study.estimators:
                # An estimator that needs more hosts than species starts further along.
                usable = [
                    (row, s.settings.hosts.count)
                    for row, s in own
                    if not method.objection(s.settings)
                ]
                rows, hosts = np.array(usable or np.empty((0, 2)), int).T
                places: dict[str, Any] = {"scenario": rows, "network": range(study.networks)}
                places |= {"time": [len(study.times) - 1], "rule": [RULES.index(self._rule)]}
                places["estimator"] = [columns.index(method.label)]
                found, right, false = (
                    select(stored[name], places).to_numpy()[hosts.argsort(), :, 0, 0, 0]
                    if usable
                    else np.empty((0, study.networks))
                    for name in ("sensitivity", "precision", "fp")
                )
                curve = Curve(np.sort(hosts), found, right, false, self._targets)
                yield (case, method.label), curve


def _next(curve: Curve, ladder: list[int], tried: set[int]) -> set[int]:
    """Up the ladder until more hosts would tell no more, and then closer to the answer."""
    rung = next((n for n in ladder if n not in tried), None)
    if rung and (rung < curve.hosts.max(initial=0) or not curve.is_settled):
        return {rung}
    return {closer} - tried if (closer := curve.next_hosts()) else set()


def _case(scenario: Scenario) -> str:
    """Its label, but for the number of hosts."""
    return (
        ", ".join(p for p in scenario.label.split(", ") if not p.startswith(f"{_HOSTS}=")) or BASE
    )
