"""Starting a part of Dask so that Ctrl-C cannot leave it half started."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any


def start_uninterrupted(stack: ExitStack, start: Callable[[], Any]) -> Any:
    """Return the cluster or client that `start` makes, and have `stack` close it at the end.

    One that is half started hangs when it is closed. So it is started in another thread, which
    Ctrl-C does not reach, and a Ctrl-C takes effect only once that thread has finished.
    """
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: stack.enter_context(start())).result()
