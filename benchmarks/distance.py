"""A relay that gives loopback a round trip. Connecting through it takes no extra time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from yarl import URL


@asynccontextmanager
async def distant(url: str, round_trip: float) -> AsyncIterator[str]:
    """Another address for the same server, where each byte takes half the round trip."""
    links: list[asyncio.Task[None]] = []

    async def link(near_in: asyncio.StreamReader, near_out: asyncio.StreamWriter) -> None:
        far_in, far_out = await asyncio.open_connection(URL(url).host, URL(url).port)
        await asyncio.gather(
            _carry(near_in, far_out, round_trip / 2), _carry(far_in, near_out, round_trip / 2)
        )

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        links.append(asyncio.create_task(link(reader, writer)))

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        for each in links:
            each.cancel()


async def _carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    """Chunks travel side by side, as on a wire: none waits for the one before it to arrive."""
    later = asyncio.get_running_loop().call_later
    try:
        with suppress(ConnectionError):
            while chunk := await source.read(2**16):
                later(delay, sink.write, chunk)
    finally:
        later(delay, sink.close)
