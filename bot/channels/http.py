"""HTTP for both platforms."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
from yarl import URL
lazy from aiohttp_socks import ProxyConnector

from bot.channels.channel import TryAgain

CALL_SECONDS, UPLOAD_SECONDS = 15, 120


def open_session(base_url: str, proxy: str | None = None) -> aiohttp.ClientSession:
    timeout = aiohttp.ClientTimeout(total=CALL_SECONDS)
    if proxy and proxy.startswith("socks"):
        # The proxy resolves names: where one is needed, local DNS is often wrong as well.
        connector = ProxyConnector.from_url(proxy.replace("socks5h:", "socks5:"), rdns=True)
        return aiohttp.ClientSession(connector=connector, timeout=timeout)
    # HTTPS_PROXY is honoured for the real platforms. Plain HTTP is for servers nearby.
    from_environment = proxy is None and base_url.startswith("https:")
    return aiohttp.ClientSession(proxy=proxy, trust_env=from_environment, timeout=timeout)


@contextmanager
def network_errors(base_url: str, fix: str) -> Iterator[None]:
    """Raise afresh, without the original's text: that may quote a URL, and URLs hold secrets."""
    try:
        yield
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise TryAgain(f"cannot reach {URL(base_url).host} ({cause}). {fix}") from None
