"""Calling functions that may crash in a separate process, so that a crash is only an exception.

The worker sends pickled calls to the standard input of that process, and reads their results from
its standard output.
"""

import ctypes
import io
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sweep.catalog.plugins import Plugin

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SET_PARENT_DEATH_SIGNAL = 1  # Linux's PR_SET_PDEATHSIG.
_plugins: dict[tuple[str, str], Plugin] = {}  # The separate process's, by kind and name.


class Crash(Exception):
    """A call ended its process, as compiled code does by a segmentation fault."""


@dataclass
class Isolation:
    """A separate process, which starts at the first call and again at the first after a crash.

    Attributes:
        pickled_task: The task's blocks, as the driver sent them. The process takes users'
            functions from these.
        on_crash: A function to call after each crash.
        isolates_our_code: Whether our own code is to run there too, and not only users'.
    """

    pickled_task: bytes
    on_crash: Callable[[], None] = lambda: None
    isolates_our_code: bool = False
    _process: Any = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call the function in the process. Return its result, or raise its error or a Crash."""
        request = _pickle_call(function, arguments)
        if self._process is None:
            self._process = _start()
            request = self.pickled_task + request
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
            result, error = pickle.load(self._process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            self.close()
            self.on_crash()
            raise Crash(_cause(status)) from None
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        """End the process, if there is one."""
        if self._process is not None:
            with suppress(BrokenPipeError), self._process:  # Leaving this closes its pipes.
                self._process.kill()
            self._process = None


def _start() -> "subprocess.Popen[bytes]":
    # Dask's workers are daemons, which `multiprocessing` allows no children.
    # -P keeps the working folder from hiding modules, and -u turns off the buffering of output.
    return subprocess.Popen(
        [sys.executable, "-P", "-u", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )


def _cause(status: int) -> str:
    """Say how a process ended. A negative exit status is the number of a signal."""
    if status >= 0:
        return f"it ended its process, with status {status}"
    cause = f"its process died of signal {-status} ({signal.strsignal(-status)})"
    if -status == signal.SIGKILL:
        return f"{cause}, which usually means that memory ran out"
    return cause


def _pickle_call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    """Pickle a call, with only the names of any plugins in it.

    A user's function may be large, or hold open files once it has run.
    """
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.dispatch_table = {Plugin: lambda plugin: (_find_plugin, (plugin.kind, plugin.name))}
    pickler.dump((function, arguments))
    return file.getvalue()


def _find_plugin(kind: str, name: str) -> Plugin:
    return _plugins[kind, name]


def serve() -> None:
    """Answer calls from standard input until it closes. The separate process runs this."""
    from sweep.pipeline.threads import one_blas_thread

    if sys.platform == "linux":  # A call that hangs must not outlive its worker.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    # Standard output is kept for the answers, and what a function prints goes to standard error.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests = io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    for block in pickle.load(requests):  # The task comes first, and then the calls.
        _plugins.update({(plugin.kind, plugin.name): plugin for plugin in block.plugins})
    while requests.peek(1):
        function, arguments = pickle.load(requests)
        answer: tuple[Any, BaseException | None]  # A result, or else an error.
        try:
            with one_blas_thread():
                answer = function(*arguments), None
        except BaseException as error:
            answer = None, _safe_to_send(error)
        pickle.dump(answer, answers)
        answers.flush()


def _safe_to_send(error: BaseException) -> BaseException:
    """Return the error itself if it survives pickling, and otherwise one with its text."""
    if isinstance(error, KeyboardInterrupt):  # It would stop the worker.
        return RuntimeError("KeyboardInterrupt")
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error
