"""Joining the blocks that are still to be submitted into tasks of the right cost."""

import math
from collections import Counter, deque

from sweep.engine.blocks import Block
from sweep.engine.plan import Plan

Task = list[Block]  # What a worker is sent at once. It may span scenarios.

# A task lasts this long for each thread of the cluster, so one ends about this often. That is
# several times what it costs the driver and the scheduler.
SECONDS_PER_THREAD = 0.02
LEAST_SECONDS = 0.25
MOST_SECONDS = 60.0  # A lost worker loses its task.
# With no success to set against them, a scenario is given up after so many failed blocks, and the
# run after so many scenarios have had one.
FAILURES_IN_A_SCENARIO, FAILING_SCENARIOS = 3, 10


class Backlog:
    """The blocks of a plan that have yet to be submitted, and what is known of their cost."""

    def __init__(self, plan: Plan) -> None:
        self._blocks = plan.blocks
        self._unmade = iter(plan.blocks)
        self._waiting: deque[Block] = deque()
        # By kind of block, once one has succeeded.
        self._seconds_per_cell: dict[tuple[str, ...], float] = {}
        self._latest_seconds_per_cell: float | None = None
        self._failures: Counter[tuple[str, ...]] = Counter()  # By kind.
        self.left = plan.tasks  # How many blocks have yet to be taken.
        self.skipped = 0  # How many were given up untried.

    def take(self, threads: int) -> Task:
        """Return the next task for a cluster of this size. It is empty if no block is left."""
        seconds_left = min(max(SECONDS_PER_THREAD * threads, LEAST_SECONDS), MOST_SECONDS)
        # Towards the end tasks shrink, so that all workers finish together.
        most_blocks = self.left // (4 * threads)
        task: Task = []
        while block := self._peek():
            seconds_left -= self._expected_seconds(block, task)
            if task and (seconds_left < 0 or len(task) >= most_blocks):
                break
            task.append(self._waiting.popleft())
        self.left -= len(task)
        return task

    def put_back(self, task: Task) -> None:
        """Make a task's blocks the next to be taken."""
        self._waiting.extendleft(reversed(task))
        self.left += len(task)

    def succeeded(self, block: Block, seconds: float) -> None:
        """Take account of how long a block took."""
        self._latest_seconds_per_cell = seconds / block.cells
        self._seconds_per_cell[block.kind] = self._latest_seconds_per_cell

    def failed(self, block: Block) -> None:
        """Take account of a block that failed."""
        if not self._blocks.had_results(block):  # One that has worked before is not hopeless.
            self._failures[block.kind] += 1

    def _expected_seconds(self, block: Block, task: Task) -> float:
        """Guess what a block would add to a task. It is infinite if there is no telling."""
        if block.kind in self._seconds_per_cell:
            return block.cells * self._seconds_per_cell[block.kind]
        # An untried scenario is taken to be like the latest, but for no more than one block.
        if self._latest_seconds_per_cell is None or (task and task[-1].kind == block.kind):
            return math.inf
        return block.cells * self._latest_seconds_per_cell

    def _peek(self) -> Block | None:
        """Return the next block that is worth trying, without taking it."""
        while not self._waiting and (block := next(self._unmade, None)):
            if self._is_hopeless(block):
                self.skipped += 1
                self.left -= 1
            else:
                self._waiting.append(block)
        return self._waiting[0] if self._waiting else None

    def _is_hopeless(self, block: Block) -> bool:
        if not self._seconds_per_cell and len(self._failures) >= FAILING_SCENARIOS:
            return True
        has_succeeded = block.kind in self._seconds_per_cell
        return not has_succeeded and self._failures[block.kind] >= FAILURES_IN_A_SCENARIO
