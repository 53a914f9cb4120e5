"""The command line, from the spawn on. The floor is a Python that does nothing."""

import re
import time
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from benchmarks import actions
from benchmarks.contenders.contender import ROOT, Contender, WrongResult
from benchmarks.contenders.phasegate import Phasegate, agent_of
from benchmarks.platforms import AMY, Feishu, Telegram
from benchmarks.rounds import since, timed
from benchmarks.suites.width.lineup import PLAN, Lineup
from benchmarks.usage import Usage
from bot.sandbox.chat import ChatMessage

_PHASEGATE = ("-m", "bot")
_ROUNDS, _FEW_ROUNDS = 3, 2
_TO_THEIR_END = {
    "--help": _ROUNDS,
    "routes": _FEW_ROUNDS,
    "status": _FEW_ROUNDS,
    "audit": 1,
    f"check plans/{PLAN}.json": _FEW_ROUNDS,
    "doctor --listen 0": 1,
    "skill --dir . --no-heartbeat": _FEW_ROUNDS,
    "demo": 1,  # until its first card, where it finds its input at an end
    f"start {PLAN}": _FEW_ROUNDS,
}
_ASKING = {"ask": ("Ship?",), "exec": ("--", "true")}


async def measure(lineup: Lineup) -> None:
    for line, rounds in _TO_THEIR_END.items():
        await lineup.time(f"CLI: {line}", partial(_run, line), _bare_python, rounds)
    for name in _ASKING:
        await lineup.time(
            f"CLI: {name}, until its card", partial(_to_card, name), _bare_python, _ROUNDS
        )
        await lineup.time(
            f"CLI: {name}, tap → exit", partial(_tap_to_exit, name), actions.tap, _ROUNDS
        )
    await lineup.time("CLI: wait, tap → exit", _wait, actions.tap, _FEW_ROUNDS)
    await lineup.time("CLI: wait, if cleared", _wait_if_cleared, _bare_python, _ROUNDS)
    await lineup.time("CLI: notify, until its note", _notify, _bare_python, _ROUNDS)
    await lineup.time("CLI: init, until paired", _init, _bare_python, 1)
    await lineup.time("CLI: group", _group, _bare_python, 1)
    if lineup.rounds.options.peer:  # Lobster is installed with it
        await lineup.time("CLI: lobster, until its card", _lobster, _bare_python, _FEW_ROUNDS)


async def _bare_python(floor: Contender) -> float:
    began = time.perf_counter()
    async with floor.python("-c", "") as process:
        await _succeeds(process)
        return since(began)


async def _run(line: str, bot: Phasegate, **variables: str) -> float:
    began = time.perf_counter()
    async with bot.python(*_PHASEGATE, *line.split(), variables=variables) as process:
        await _succeeds(process)
        return since(began)


@asynccontextmanager
async def _asking(
    bot: Phasegate, name: str, *more: str
) -> AsyncIterator[tuple[Process, ChatMessage]]:
    chat = bot.platform.next_group()
    posted = bot.platform.next_post(chat, "Approve")
    async with bot.python(*_PHASEGATE, name, "--agent", agent_of(chat), *more) as process:
        yield process, await posted


async def _to_card(name: str, bot: Phasegate) -> float:
    began = time.perf_counter()
    async with _asking(bot, name, *_ASKING[name]) as (process, card):
        took = since(began)
        await bot.tap(card)
        await _succeeds(process)
    return took


async def _tap_to_exit(name: str, bot: Phasegate) -> float:
    async with _asking(bot, name, *_ASKING[name]) as (process, card):
        await bot.calm()
        return await timed(bot.tap(card), _succeeds(process))


async def _lobster(bot: Phasegate) -> float:
    began = time.perf_counter()
    async with _asking(bot, "lobster", str(ROOT / "tests/cases/lobster/gate.lobster")) as (
        process,
        card,
    ):
        took = since(began)
        await bot.platform.tap(AMY, card, "Skip")
        await process.communicate()
    return took


async def _wait(bot: Phasegate) -> float:
    card = await bot.offer(bot.platform.next_group())
    async with bot.python(*_PHASEGATE, "wait", str(bot.last_task), "phase0") as process:
        await Usage(process.pid).calm(0.2)  # nothing else shows that it has begun to wait
        await bot.calm()
        return await timed(bot.tap(card), _succeeds(process))


async def _wait_if_cleared(bot: Phasegate) -> float:
    await actions.tap(bot)
    return await _run(f"wait {bot.last_task.relative_to(bot.folder)} phase0", bot)


async def _notify(bot: Phasegate) -> float:
    chat = bot.platform.next_group()
    posted, began = bot.platform.next_post(chat, words="Shipped"), time.perf_counter()
    async with bot.python(*_PHASEGATE, "notify", "Shipped", "--agent", agent_of(chat)) as process:
        await posted
        took = since(began)
        await _succeeds(process)
    return took


async def _init(bot: Phasegate) -> float:
    """From nothing, with a person who sends the code at once."""
    folder = Path(mkdtemp(dir=bot.folder))
    async with Telegram() as telegram:
        line = f"init --defaults --no-test --no-openclaw --language en --api-root {telegram.url}"
        arguments, began = (*line.split(), "--token", telegram.bot.token), time.perf_counter()
        async with bot.python(
            *_PHASEGATE, *arguments, folder=folder, variables={"PHASEGATE_HOME": str(folder)}
        ) as init:
            assert init.stdout
            async for said in init.stdout:
                if pairing := re.search(r"/start@\w+ \w+", said.decode()):
                    await telegram.say(AMY, telegram.crowd, pairing[0])
            await _succeeds(init)
            return since(began)


async def _group(bot: Phasegate) -> float:
    async with Feishu() as feishu:
        app_id, secret = feishu.credentials
        account = {
            "FEISHU_APP_ID": app_id,
            "FEISHU_APP_SECRET": secret,
            "FEISHU_DOMAIN": feishu.url,
        }
        return await _run("group Writers", bot, **account)


async def _succeeds(process: Process) -> None:
    assert process.stdin
    process.stdin.close()
    output = b"".join(await process.communicate())
    if process.returncode:
        raise WrongResult(
            f"exit status {process.returncode}: {output[-1000:].decode(errors='replace')}"
        )
