from datetime import UTC, datetime, timedelta

import aiohttp
import pytest


class Clock:
    def __init__(self):
        self.now = datetime(2026, 1, 5, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session
