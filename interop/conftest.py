import asyncio
import sys

import pytest
import pytest_asyncio

from interop.model import Model
from interop.openclaw import MODEL_PORT, OpenClaw, is_isolated
from tests.office import Office


def pytest_sessionstart():
    if not is_isolated():
        pytest.exit("These tests need a loopback-only network. Run: make interop")


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def model():
    await (model := Model()).start(MODEL_PORT)
    yield model
    await model.runner.cleanup()


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def openclaw(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("openclaw")
    server = {"command": sys.executable, "args": ["-m", "bot", "mcp"]}
    openclaw = OpenClaw(folder, mcp={"servers": {"phasegate": server}})
    installing = ("-m", "bot", "skill", "--dir", folder)
    assert await (await asyncio.create_subprocess_exec(sys.executable, *installing)).wait() == 0
    await openclaw.start()
    yield openclaw
    await openclaw.kill()


@pytest_asyncio.fixture(loop_scope="session")
async def office(tmp_path, openclaw, model):
    model.may_go_on.clear()
    async with Office(tmp_path) as office:
        office.furnish()
        (tmp_path / "plans").mkdir()
        gateway = {"config": str(openclaw.config), "execApprovals": True}
        office.configure("telegram", "feishu", openclaw=gateway, plans="plans")
        await office.start(HOME=str(tmp_path))
        yield office
    assert office.feishu.violations + office.telegram.violations == []
