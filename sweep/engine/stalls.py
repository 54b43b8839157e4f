"""Naming the tasks that seem to hang. None is stopped, since no limit would suit every method."""

import logging
import time
from collections.abc import Mapping
from typing import Any

from distributed import Client

from sweep.engine.activity import Step, current_steps
from sweep.engine.backlog import Task
from sweep.study.study import Study

# A step is named once it has lasted this long, and so many times as long as any finished task.
STALL_SECONDS, TIMES_THE_LONGEST = 60.0, 3
ANSWER_SECONDS = 5.0
MOST_AT_ONCE = 3
log = logging.getLogger(__name__)


class Stalls:
    """Workers are asked only once they have held a task for long, so other runs pay nothing."""

    def __init__(self, client: Client, study: Study) -> None:
        self._client, self._study = client, study
        self._patience = STALL_SECONDS
        self._held_since: dict[tuple[str, str], float] = {}  # By worker and task.
        self._quiet_until: dict[str, float] = {}  # By worker.

    def finished(self, seconds: float) -> None:
        """Take account of how long a task has taken."""
        self._patience = max(self._patience, TIMES_THE_LONGEST * seconds)

    def report(self, held: Mapping[str, list[str]], tasks: Mapping[Any, Task]) -> None:
        """Warn of stalls. `held` has each worker's keys, and `tasks` ours, as submitted."""
        now = time.monotonic()
        self._held_since = {
            (worker, key): self._held_since.get((worker, key), now)
            for worker, keys in held.items()
            for key in keys
            if key in tasks
        }
        named = 0
        for (worker, _), since in self._held_since.items():
            if now - since < self._patience or now < self._quiet_until.get(worker, 0):
                continue
            its_tasks = {key: task for key, task in tasks.items() if key in held[worker]}
            if stall := self._describe(worker, its_tasks, now - since):
                log.warning(
                    "%s. The run waits for it; if it hangs, stop the run, which keeps all finished "
                    "tasks.",
                    stall,
                )
                self._quiet_until[worker] = now + (now - since)  # So reminders grow rarer.
                named += 1
            else:
                self._quiet_until[worker] = now + STALL_SECONDS / 2
            if named == MOST_AT_ONCE:
                return

    def _describe(self, worker: str, tasks: Mapping[str, Task], held: float) -> str | None:
        try:
            answers = self._client.run(
                current_steps, workers=[worker], on_error="ignore", callback_timeout=ANSWER_SECONDS
            )
        except TimeoutError:  # Compiled code that keeps Python's lock silences its whole process.
            task = next(iter(tasks.values()))
            first = task[0]
            last = [block for block in task if block.kind == first.kind][-1]
            networks = range(first.networks.start, last.networks.stop)
            step = Step(first.jobs[0].rows[0], networks, f"the silent worker {worker}")
            others = "" if last is task[-1] else ", or at the scenarios that follow in its task"
            return self._sentence(step, held) + others
        for key, (step, seconds) in answers.get(worker, {}).items():
            if key in tasks and seconds >= self._patience:
                return self._sentence(step, seconds)
        return None

    def _sentence(self, step: Step, seconds: float) -> str:
        scenario = self._study.scenarios[step.row].label
        where = "them" if step.network is None else f"network {step.network}"
        return (
            f"{scenario}, networks {step.networks.start} to {step.networks.stop - 1}: "
            f"{step.what} has been at {where} for {seconds:,.0f} s"
        )
