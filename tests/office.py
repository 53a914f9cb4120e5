"""A team on the sandbox: the real bot, one group on each platform, and a task folder."""

import asyncio
import json
import os
from pathlib import Path

import aiohttp

from bot.demo.stage import Stage
from bot.sandbox.chat import Person

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests/cases/tasks"
AMY, EVE = Person("Amy", 7001), Person("Eve", 7009)
HOUR = 3600


def case(name):
    return json.loads((CASES / name / "task-progress.json").read_bytes())


def crew(**scripts):
    """Agents whose commands are these shell scripts."""
    return {"list": [{"id": name, "run": ["sh", "-c", text]} for name, text in scripts.items()]}


async def finish(process, typed=""):
    out, err = await asyncio.wait_for(process.communicate(typed.encode()), 60)
    return process.returncode, out.decode(), err.decode()


class Latch:
    """A command waits at `latch.wait` until the test lets it go on."""

    def __init__(self, path):
        os.mkfifo(path)
        self._path, self.wait = path, f"read _ < {path}"

    async def reached(self):
        self._open = await asyncio.wait_for(asyncio.to_thread(self._path.open, "w"), 20)

    def release(self):
        with self._open:
            self._open.write("\n")

    def clear(self):
        """Let go of whoever a failed test has left waiting, on either side."""
        os.close(os.open(self._path, os.O_RDWR))


class Group:
    def __init__(self, office, platform, chat, bot):
        self.office, self.platform, self.chat, self.bot = office, platform, chat, bot

    @property
    def posts(self):
        return [message for message in self.platform.messages(self.chat) if message.from_bot]

    @property
    def cards(self):
        return [post for post in self.posts if post.buttons and post.reply_to is None]

    def said(self, words):
        return [post for post in self.posts if words in post.text]

    async def card(self, words=""):
        found = await self.platform.until(lambda: [c for c in self.cards if words in c.text])
        if hasattr(self.office, "app"):  # not when the bot is a process of its own
            await self.office.settle()  # a word that comes before the send is recorded is doubted
        return found[-1]

    async def post(self, words):
        return (await self.platform.until(lambda: self.said(words)))[-1]

    async def say(self, text, who=AMY, **how):
        """Returns what the bot says back."""
        message = await self.platform.say(who, self.chat, text, **how)
        await self.office.settle()
        return [post for post in self.posts if post.reply_to == message.id]

    async def tap(self, card, label="确认", who=AMY, **how):
        toast = await self.platform.tap(who, card, label, **how)
        await self.office.settle()
        return toast

    def at(self, chat):
        return Group(self.office, self.platform, chat, self.bot)


class Office(Stage):
    def furnish(self):
        self.tasks = self.folder / "tasks"
        self.tasks.mkdir()
        self.path = self.tasks / "a/task-progress.json"
        app, bot = self.feishu.add_app("gate"), self.telegram.add_bot("gate_bot", privacy=False)
        self.feishu.add_group("oc_ops", app)
        self.telegram.add_group("-1001", bot, forum=True)
        self.groups = {
            "feishu": Group(self, self.feishu, "oc_ops", app),
            "telegram": Group(self, self.telegram, "-1001", bot),
        }
        self.accounts = {
            "feishu": {"appId": app.app_id, "appSecret": app.secret, "domain": self.feishu.url},
            "telegram": {"botToken": bot.token, "apiRoot": self.telegram.url},
        }

    def configure(self, *names, **settings):
        config = {
            "channels": {n: self.accounts[n] | {"chats": [self.groups[n].chat]} for n in names},
            "approvers": {"amy": {"feishu": AMY.union_id, "telegram": AMY.number}},
            "tasks": "tasks",
            "language": "zh",
        }
        (self.folder / "phasegate.json5").write_text(json.dumps(config | settings))

    async def open(self, *names, **settings):
        self.configure(*names, **settings)
        await self.start()

    async def start(self, **variables):
        await self.start_bot(self.settings({"PATH": os.environ["PATH"], **variables}))
        await asyncio.wait_for(self.listening(), 10)
        await self.settle()

    def write(self, document, path=None):
        path = path or self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name("task-progress.json.tmp")
        draft.write_text(json.dumps(document))
        draft.replace(path)

    async def put(self, document, path=None):
        self.write(document, path)
        await self.settle()

    async def drive(self, document):
        self.write(document)
        await self.work()

    async def http(self, method, path, body=None, headers=None, **more):
        """Returns the status and the body."""
        address = json.loads((self.folder / "home/api.json").read_text())
        headers = {"Authorization": f"Bearer {address['token']}"} if headers is None else headers
        call = aiohttp.request(method, address["url"] + path, json=body, headers=headers, **more)
        async with call as answer:
            is_json = answer.content_type == "application/json"
            return answer.status, await (answer.json() if is_json else answer.text())

    def read(self, name):
        return (self.path.parent / name).read_text()

    @property
    def statuses(self):
        return " ".join(phase.get("status", "pending") for phase in self.file["phases"].values())

    @property
    def file(self):
        return json.loads(self.path.read_bytes())

    def confirmation(self, key="phase3"):
        return self.file["phases"][key].get("confirmation", {})
