"""An aiohttp server that answers every call with an empty object. It prints its port."""

import socket

from aiohttp import web


async def answer(call: web.Request) -> web.Response:
    await call.read()
    return web.json_response({})


if __name__ == "__main__":
    app, listener = web.Application(), socket.create_server(("127.0.0.1", 0))
    app.router.add_route("*", "/{path:.*}", answer)
    web.run_app(app, sock=listener, print=lambda _: print(listener.getsockname()[1], flush=True))
