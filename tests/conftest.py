import pytest

from tests.office import Office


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
