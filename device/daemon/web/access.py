"""Who may talk to the daemon.

Any web page can send requests to loopback, and can pass for our own by pointing its name at it. So the
Origin header must be ours or an allowed one, and the Host header a name that no stranger controls.
"""

import ipaddress
import secrets
import socket
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from aiohttp import web

from ..settings import Settings

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Gate:
    """Off loopback there is always a token: the user's, or else a new one."""

    def __init__(self, settings: Settings) -> None:
        self._on_loopback = ipaddress.ip_address(settings.host).is_loopback
        self.token = settings.token or (None if self._on_loopback else secrets.token_urlsafe(16))
        self._origins = settings.allow_origin
        self._host_names = {"localhost", *(urlsplit(origin).hostname for origin in self._origins)}
        if not self._on_loopback:
            machine = socket.gethostname().lower()
            self._host_names |= {machine, f"{machine.partition('.')[0]}.local"}

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
        if not self._is_our_host(host):
            raise web.HTTPForbidden(
                text="This is not a name of the daemon. Use its IP address, or --allow-origin."
            )
        if origin is not None and origin.lower() not in (f"http://{host}", *self._origins):
            raise web.HTTPForbidden(text="This page's origin is not allowed. Name it with --allow-origin.")
        # An allowed page may read a refusal too, or a wrong token would look like no daemon at all.
        readable = {"Access-Control-Allow-Origin": origin} if origin else {}
        if request.method == "OPTIONS":
            # A browser asks this before it sends the token in a header, and asks without it.
            return web.Response(
                status=204, headers=readable | {"Access-Control-Allow-Headers": "Authorization"}
            )
        # The page's own files hold nothing private, and a browser cannot add a token to their requests.
        if request.path.startswith("/api/") and not self._has_token(request):
            raise web.HTTPUnauthorized(
                text="The token is missing or wrong. Use the address that `foveal run` printed.",
                headers=readable | {"WWW-Authenticate": "Bearer"},
            )
        response = await handler(request)
        if not response.prepared:
            response.headers.update(readable)
        return response

    def _is_our_host(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._host_names or ipaddress.ip_address(name).is_loopback or not self._on_loopback
        except ValueError:
            return False

    def _has_token(self, request: web.Request) -> bool:
        if self.token is None:
            return True
        given = request.query.get("token") or request.headers.get("Authorization", "").removeprefix("Bearer ")
        return given.isascii() and secrets.compare_digest(given, self.token)
