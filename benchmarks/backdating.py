"""Filling a ledger in one transaction, with what would take a bot hours."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count, product
from string import ascii_uppercase

from bot.ledger.ledger import Job, Ledger
from bot.settings.load import Settings
from bot.taskfiles.reader import read_task
from bot.taskfiles.writer import write_edits
from cards.request import Hearing
from handlers.events import Delivered
from handlers.model.post import Position
from handlers.model.team import Team
from handlers.requests.posts import drawing
from handlers.state import Context
from handlers.steps import Edit, Show

_BETWEEN_PAST_TASKS = timedelta(hours=1)


class BackdatedLedger(Ledger):
    def repeat_its_task(self, times: int) -> None:
        """Store earlier copies of the one task that has had decisions, with those and the cards."""
        cards = [(each, self.posts_of(each.id)[0]) for each in self.audit_trail()]
        run, now = self.run(cards[0][0].run_id), datetime.now(UTC)
        assert run is not None
        taken = {each.id for each in (*self.audit_trail(), *self.open_requests())}
        codes = (code for code in _codes() if code not in taken)
        with self.transaction():
            for number in range(times, 0, -1):
                at = now - number * _BETWEEN_PAST_TASKS
                copy = replace(run, id=f"past{number}", path=f"{run.path}.{number}")
                self._store(copy, at)
                for (request, post), code in zip(cards, codes, strict=False):
                    decision = request.decision and replace(request.decision, at=at)
                    ids = replace(request, id=code, run_id=copy.id, path=copy.path)
                    self._store(replace(ids, opened_at=at, decision=decision), at)
                    self._store(replace(post, id=code, message_id=code, request_ids=(code,)), at)

    def take_in(self, paths: Iterable[str], settings: Settings, delivered: bool) -> None:
        """Review these task files. Their cards count as sent, or else stay in the outbox."""
        folders = settings.folders()
        with self.transaction():
            for path in paths:
                reading = read_task(path, folders)
                outcome = self.apply(settings.team, reading.seen, datetime.now(UTC))
                write_edits(reading, [each for each in outcome.results if isinstance(each, Edit)])
                for job in outcome.jobs:
                    if delivered or not isinstance(job.effect, Show):
                        self._count_as_done(job, settings.team)

    def _count_as_done(self, job: Job, team: Team) -> None:
        if isinstance(show := job.effect, Show):
            now = datetime.now(UTC)
            card = drawing(Context(self, team, now), show.post_id, Hearing.ALL)
            assert card is not None
            sent = Delivered(show.post_id, card.drawn, job.token, Position(now), show.place)
            self.apply(team, sent, now)
        self.finish(job)


def _codes() -> Iterator[str]:
    """The short ones first, which such a past would have used up."""
    pairs = [letter + digit for letter in ascii_uppercase for digit in "23456789"]
    return ("".join(code) for length in count(2) for code in product(pairs, repeat=length))
