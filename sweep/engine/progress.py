"""Showing a run's progress on standard error: as a bar on a terminal, and otherwise as lines."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LINE_SECONDS = 5.0  # The least time between lines.


@contextmanager
def showing_progress(name: str, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    """Give a function to call with the number of networks that have just finished.

    `name` labels the progress, and `total` is the number of networks to do. Unless `show` is true,
    the function does nothing.
    """
    if not show:
        yield lambda _networks: None
    elif sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("networks"),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(name, total=total)
            yield lambda networks: bar.advance(task, networks)
    else:
        done = 0
        start = next_line_at = time.monotonic()

        def advance(networks: int) -> None:
            nonlocal done, next_line_at
            done += networks
            now = time.monotonic()
            if now >= next_line_at or done == total:
                line = f"{name}: {done:,} of {total:,} networks after {now - start:.0f} s"
                print(line, file=sys.stderr, flush=True)
                next_line_at = now + LINE_SECONDS

        advance(0)
        yield advance
