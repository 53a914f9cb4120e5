"""The search that follows every test does find a secret, wherever it is planted."""

import re
import subprocess
import sys

from tests.office import ROOT

PLANTED = """
import asyncio, logging, sys
from subprocess import PIPE

import aiohttp, click, pytest
from click.testing import CliRunner

from bot.git import Repository
from bot.home import write_privately
from bot.logs import keep_secret


@pytest.fixture
def token(office):
    return office.groups["telegram"].bot.token


def test_printed(token):
    print(token[:25], file=sys.stderr)


def test_logged(office):
    logging.getLogger("bot.any").info("%s", office.accounts["feishu"]["appSecret"])


def test_echoed():
    CliRunner().invoke(click.command()(lambda: click.echo("sandbox-gateway-token")))


async def test_piped(token):
    await (await asyncio.create_subprocess_exec("echo", token, stdout=PIPE)).communicate()


async def test_sent(office, token):
    office.accounts["telegram"]["webhookSecret"] = "a-webhook-secret"
    message = {"chat_id": -1001, "text": "a-webhook-secret"}
    url = f"{office.telegram.url}/bot{token}/sendMessage"
    async with aiohttp.request("POST", url, json=message):
        pass


async def test_inherited(office, token):
    await Repository(office.tasks, (), {"ANY": token}).sync("")


def test_written(tmp_path):
    write_privately(tmp_path / "api-token", "0123456789abcdef")
    write_privately(tmp_path / "notes", "0123456789abcdef")


def test_where_it_belongs(office, token):
    office.configure("telegram")
    (office.tasks / "input").write_text(token)
    keep_secret([token])
    logging.getLogger("bot.any").info("%s", token)
"""


def test_a_planted_secret_fails_its_test(tmp_path):
    (tmp_path / "test_planted.py").write_text(PLANTED)
    options = ("-c", ROOT / "pyproject.toml", "-p", "tests.conftest", "-p", "no:cacheprovider")
    run = (sys.executable, "-m", "pytest", *options, f"--basetemp={tmp_path}.inner", tmp_path)
    said = subprocess.run(run, cwd=ROOT, capture_output=True, text=True).stdout
    assert dict(re.findall(r"teardown of test_(\w+) _+\nA secret is in (.*?):", said)) == {
        "printed": "the terminal",
        "logged": "the log",
        "echoed": "a command's output",
        "piped": "a command's output",
        "sent": "a call of sendMessage",
        "inherited": "a child's environment",
        "written": "the file notes",
    }
    assert re.search("8 passed, .*7 errors", said)
