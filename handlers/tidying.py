"""Keeping the ledger's working tables to what may still matter."""

from datetime import timedelta

from handlers.state import Context
from handlers.steps import Forget, Remember, Steps

REMEMBERED_FOR = timedelta(days=14)  # for as long as Feishu lets anyone tap a card


def tidy_up(ctx: Context) -> Steps[None]:
    """Once an hour, so that there is never much to do."""
    if ctx.state.recall("tidied") != (hour := f"{ctx.now:%F %H}"):
        yield Remember("tidied", hour)
        yield Forget(ctx.now - REMEMBERED_FOR)
