"""The real gateway, in a scratch folder, with no model but the stand-in."""

import asyncio
import json
import os
import shutil
import signal
import socket
from contextlib import suppress

import aiohttp

PORT, MODEL_PORT, TOKEN = 18789, 18900, "interop-gateway-token"
COMMAND = ("openclaw", "gateway", "run")
_QUIET = ("DISABLE_BONJOUR", "NO_AUTO_UPDATE", "NO_RESPAWN")
_STUB = {
    "baseUrl": f"http://127.0.0.1:{MODEL_PORT}/v1",
    "apiKey": "x",
    "api": "openai-completions",
    "models": [{"id": "m", "name": "m", "contextWindow": 200000, "maxTokens": 4096}],
}


def is_isolated():
    """Whether this process runs as `interop/isolate` would run it."""
    outward = [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]
    return not outward and shutil.which("openclaw") is not None


class OpenClaw:
    def __init__(self, folder, **more):
        self.config = folder / "openclaw.json"
        self.log = folder / "gateway.log"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "OPENCLAW_STATE_DIR": str(folder),
            "OPENCLAW_CONFIG_PATH": str(self.config),
            **{f"OPENCLAW_{name}": "1" for name in _QUIET},
        }
        if "channels" not in more:
            self.environment["OPENCLAW_SKIP_CHANNELS"] = "1"
        auth = {"mode": "token", "token": "${GW_TOKEN}"}
        config = {
            "gateway": {"mode": "local", "bind": "loopback", "port": PORT, "auth": auth},
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "memory": {"search": {"enabled": False}},
            "models": {
                "mode": "replace",
                "catalogRefresh": {"enabled": False},
                "providers": {"stub": _STUB},
            },
            "agents": {"$include": "./agents.json5"},
            "tools": {"exec": {"host": "gateway", "security": "allowlist", "ask": "always"}},
        }
        agents = {
            "entries": {"main": {"default": True}, "writer": {}},
            "defaults": {
                "model": {"primary": "stub/m"},
                "skipBootstrap": True,
                "maxConcurrent": 32,  # a turn that waits for an approval holds one of these
            },
        }
        self.config.write_text(json.dumps(config | more))
        (folder / "agents.json5").write_text(json.dumps(agents))
        (folder / ".env").write_text(f"GW_TOKEN={TOKEN}\n")

    async def start(self):
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *COMMAND, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        async with aiohttp.ClientSession() as session, asyncio.timeout(180):
            while self.process.returncode is None:
                with suppress(aiohttp.ClientError):
                    async with session.get(f"http://127.0.0.1:{PORT}/readyz") as answer:
                        if answer.status == 200:
                            return
                await asyncio.sleep(0.5)
        raise RuntimeError(self.log.read_text()[-2000:])

    async def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        await self.process.wait()

    async def command(self, *arguments):
        process = await asyncio.create_subprocess_exec(
            "openclaw", *arguments, env=self.environment, stdout=asyncio.subprocess.PIPE
        )
        return (await asyncio.wait_for(process.communicate(), 120))[0].decode()
