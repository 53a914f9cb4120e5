import asyncio
import os
import sys
from asyncio.subprocess import PIPE

import pytest

from cards import secrets
from tests.office import ROOT, Latch, Office
from tests.secret_search import SecretSearch


def pytest_configure(config):
    config.pluginmanager.register(SecretSearch())


@pytest.fixture(autouse=True)
def forget_other_tests_secrets(monkeypatch):
    monkeypatch.setattr(secrets, "known", set())


@pytest.fixture
async def office(tmp_path, caplog):
    async with Office(tmp_path) as office:
        office.furnish()
        yield office
    assert office.feishu.violations + office.telegram.violations == []
    assert [record for record in caplog.get_records("call") if record.exc_info] == []


@pytest.fixture(params=["feishu", "telegram"])
async def group(request, office):
    """The bot, running on one platform."""
    await office.open(request.param)
    return office.groups[request.param]


@pytest.fixture
def latch(tmp_path):
    latch = Latch(tmp_path / "latch")
    yield latch
    latch.clear()


@pytest.fixture
async def phasegate(office):
    """Starts the program itself."""
    started = []

    async def start(*arguments, **more):
        variables = {"PHASEGATE_HOME": "home", "PYTHONPATH": str(ROOT), "PATH": os.defpath}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", *arguments),
            cwd=office.folder,
            env=variables | more,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        if process.returncode is None:
            process.kill()
            await process.communicate()
