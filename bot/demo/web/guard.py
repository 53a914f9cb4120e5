"""Keeps other web pages out. The demo runs a team's real commands, so they must not drive it."""

from aiohttp import web
from aiohttp.typedefs import Handler

_OWN_NAMES = ("127.0.0.1", "localhost")
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # the browser itself refuses innerHTML
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # the next demo on this port uses the same ids
}


@web.middleware
async def own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    # A site can point its own name at loopback, and would then pass for the same origin.
    if request.host.partition(":")[0] not in _OWN_NAMES:
        raise web.HTTPForbidden(text="Open the demo at 127.0.0.1 or localhost.")
    origin = request.headers.get("Origin")
    only_reads = origin is None and request.method in ("GET", "HEAD")
    if not only_reads and origin != f"http://{request.host}":
        raise web.HTTPForbidden(text="Only the demo's own page may do this.")
    return await handler(request)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
