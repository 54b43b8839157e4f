"""The names under which the explorer answers.

Another site can point a name of its own at this machine, and the browser then lets its pages read
the answers. So a request is refused unless its Host header has a name that the user has chosen.
"""

import ipaddress
import logging
import re
import socket
from collections.abc import Sequence
from typing import Any

from bokeh.server.util import match_host
from tornado.httputil import HTTPServerRequest
from tornado.routing import Matcher
from tornado.web import RequestHandler

EVERYWHERE = "0.0.0.0"
log = logging.getLogger(__name__)


class UnknownHost(Matcher):
    """A rule that matches the requests that a server with these options must refuse."""

    def __init__(self, host: str, origins: Sequence[str]) -> None:
        self._is_everywhere = host in (EVERYWHERE, "")
        names = [socket.gethostname(), socket.getfqdn()] if self._is_everywhere else [host]
        # Tunnels and proxies change the port, so only the name counts.
        self._patterns = ["localhost", *map(_without_port, [*names, *origins])]

    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        return None if self.knows(request.host) else {}

    def knows(self, host: str) -> bool:
        """Say whether a request with this Host header is to be answered."""
        name = _without_port(host)
        try:
            address = ipaddress.ip_address(name.strip("[]"))
        except ValueError:
            is_this_machine = name.endswith(".localhost")
        else:
            # Unlike a name, an address cannot be made to lead somewhere else.
            is_this_machine = address.is_loopback or self._is_everywhere
        return is_this_machine or any(match_host(name, pattern) for pattern in self._patterns)


class RefusalHandler(RequestHandler):
    """A handler that tells the browser and the terminal which option would let a request in."""

    def prepare(self) -> None:
        message = (
            f"A request for {self.request.host} was refused, since only known addresses may "
            "connect. If that is your proxy, tunnel or machine, start sweep explore again with "
            f"--origin {self.request.host}"
        )
        log.error("%s", message)
        self.set_status(403)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(message)


def _without_port(host: str) -> str:
    """Return a host as it is compared: in lower case, without a last dot or a port."""
    return re.sub(r"\.?(:\d*)?$", "", host.lower())
