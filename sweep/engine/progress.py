"""Progress on standard error: a bar on a terminal, otherwise plain lines."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LINE_SECONDS = 5.0


@contextmanager
def showing_progress(name: str, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of networks finished."""
    if not show:
        yield lambda _: None
    elif sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("networks"),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
        )
        with progress.Progress(
            *columns, console=Console(stderr=True), redirect_stdout=False
        ) as bar:
            task = bar.add_task(name, total=total)
            yield lambda networks: bar.advance(task, networks)
    else:
        done, start, last = 0, time.monotonic(), -LINE_SECONDS

        def advance(networks: int) -> None:
            nonlocal done, last
            done, elapsed = done + networks, time.monotonic() - start
            if elapsed - last >= LINE_SECONDS or done == total:
                line = f"{name}: {done:,} of {total:,} networks after {elapsed:.0f} s"
                print(line, file=sys.stderr, flush=True)
                last = elapsed

        advance(0)
        yield advance
