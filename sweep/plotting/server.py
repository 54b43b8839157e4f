"""`sweep explore`: the server. It reads the stores that it was given, and no others."""

import gc
import logging
import re
import socket
import webbrowser
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import panel as pn
from panel.io.server import get_server
from tornado.routing import Rule
from tornado.websocket import WebSocketClosedError

from sweep.errors import InputError
from sweep.plotting.explorer.tab import Tab
from sweep.plotting.hosts import EVERYWHERE, RefusalHandler, UnknownHost
from sweep.plotting.source import Source

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 5006
_WATCH_MILLISECONDS = 2000
log = logging.getLogger(__name__)


def explore(
    sources: Mapping[str, Source],
    host: str,
    port: int | None,
    origins: Sequence[str],
    browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Serve these stores until interrupted, and give the server's address to `announce`.

    `host`, `port`, `origins` and `browser` are the options of `sweep explore`.
    """
    for origin in origins:
        if not re.fullmatch(r"[^:/]+(:\d+)?", origin):
            raise InputError(
                f"--origin {origin} must be only a host and port; write one like example.org:8000"
            )
    port = _free_port(host, port)

    def new_tab() -> Any:
        tab = Tab(sources, urlencode(pn.state.session_args, doseq=True))
        pn.state.add_periodic_callback(tab.watch, _WATCH_MILLISECONDS)
        return tab.page.layout

    # Pages from these may connect, and other sites that are open in the browser cannot.
    names = [host, "localhost"]
    if host == EVERYWHERE:
        names += [_LOOPBACK, socket.gethostname()]
    allowed = [*(f"{name}:{port}" for name in names), *origins]
    logging.basicConfig(format="%(message)s", level=logging.ERROR, force=True)
    logging.getLogger().handlers[0].addFilter(_is_worth_telling)
    logging.getLogger("bokeh.server.views.ws").addFilter(_advise_our_option)
    server = get_server(
        new_tab, port, host, websocket_origin=allowed, title="sweep", show=False, start=False
    )
    # Panel has no public way to put a rule before all of its own.
    server._tornado.default_router.rules.insert(0, Rule(UnknownHost(host, origins), RefusalHandler))
    gc.freeze()  # Or every few plots, Python would search all the libraries' objects for garbage.
    server.start()
    if host not in (_LOOPBACK, "localhost"):
        log.warning("Anyone who can reach %s:%d can read these stores.", host, port)
    url = f"http://{_LOOPBACK if host == EVERYWHERE else host}:{port}/"
    announce(url)
    if browser:
        server.io_loop.run_in_executor(None, webbrowser.open, url)
    server.io_loop.start()


def _is_worth_telling(record: logging.LogRecord) -> bool:
    """Leave out the error from writing to a closed tab, since a tab may close at any moment."""
    return not (record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError))


def _advise_our_option(record: logging.LogRecord) -> bool:
    """Reword a refusal, for which Bokeh advises an option of its own command."""
    if str(record.msg).startswith("Refusing websocket") and isinstance(record.args, tuple):
        record.msg = (
            "A page from %s was refused, since only known addresses may connect. If that is your "
            "proxy or tunnel, start sweep explore again with --origin %s"
        )
        record.args = record.args[:2]
    return True


def _free_port(host: str, port: int | None) -> int:
    """Return the port asked for, or else the usual one, or else any."""
    try:
        with socket.create_server((host, _USUAL_PORT if port is None else port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        if port is None:
            return _free_port(host, 0)
        raise InputError(
            f"{host}:{port} cannot be listened on ({error.strerror}); give another --port or --host"
        ) from None
