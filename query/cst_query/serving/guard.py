"""What every request must pass, and the headers that every answer carries."""

from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cst_indexer.limits import MAX_QUERY_CHARACTERS

MAX_BODY_BYTES = 13 * MAX_QUERY_CHARACTERS
"""JSON may take twelve bytes for one character."""

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass(frozen=True)
class Guard:
    """Keeps other web sites from using the server through its user's browser."""

    app: ASGIApp
    names: frozenset[str]  # by which the server may be called, in lower case

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def receive_bounded() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self.app
        try:
            self._check(scope["method"], Headers(scope=scope))
        except HTTPException as refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code)
        return await app(scope, receive_bounded, send_with_headers)

    def _check(self, method: str, headers: Headers) -> None:
        if not _is_ours(host := headers.get("host", ""), self.names):
            raise HTTPException(403, f"This server does not go by {host!r}. Give the name to --allow-host.")
        if method != "POST":
            return
        if _is_cross_site(headers):
            raise HTTPException(403, "Pages of other sites may not post here. Call it from your own server.")
        # Another site's page cannot send this type without a permission that is never given.
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise HTTPException(415, "Send JSON, with the header 'Content-Type: application/json'.")
        _check_size(int(headers.get("content-length", 0)))


@lru_cache(16)
def _is_ours(host: str, names: frozenset[str]) -> bool:
    """Whoever owns a name can point it at this machine (DNS rebinding). An address has no such owner."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in names or bool(ip_address(name))
    except ValueError:
        return False


def _is_cross_site(headers: Headers) -> bool:
    """The browser's own word comes first, as a proxy may have rewritten the host."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"The request is larger than the limit of {MAX_BODY_BYTES:,} bytes.")
