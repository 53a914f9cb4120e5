"""What the bot needs from whatever carries out a phase."""

from pathlib import Path
from typing import Protocol

from handlers.model.work import Exit
from handlers.steps import Launch


class Runner(Protocol):
    async def run(self, launch: Launch, papers: Path) -> Exit:
        """See an attempt to its end, and end it at its timeout.

        Cancelling leaves it running. After a restart the same launch comes again, and must be
        taken up where it is, never begun twice. `papers` is a private folder that lasts as long.
        """

    async def abort(self, launch: Launch, papers: Path) -> None:
        """Have `run` end the attempt soon, or not begin it."""

    def close(self) -> None: ...
