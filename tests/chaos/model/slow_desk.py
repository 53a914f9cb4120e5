"""A desk at which effects and looks at files can wait, and a witness sees every event."""

from cards.request import Hearing
from handlers.requests.posts import drawing
from handlers.state import Context
from handlers.steps import Show
from tests.desk import Desk


class SlowDesk(Desk):
    def __init__(self, witness, **settings):
        self.witness = witness
        self.lagging = False
        self.outbox = []
        self.unread = {}  # the paths that are owed a look
        self.buttons = []  # all that were ever shown: a phone may still have them
        super().__init__(**settings)

    def handle(self, event):
        outcome = self.ledger.apply(self.team, event, self.now)
        self.witness.sees(self, event, outcome)
        self.outbox += outcome.jobs
        self.unread |= dict.fromkeys(outcome.reviews)
        return outcome.results

    def review(self, path):
        self.unread[path] = None

    def look(self, path):
        self.unread.pop(path, None)
        self.witness.before_look(self, path)
        super().review(path)
        self.witness.after_look(self, path)

    def do(self, job):
        self.outbox.remove(job)
        self._perform(job.effect)
        self.ledger.finish(job)

    def catch_up(self):
        while self.unread or self.outbox:
            if self.unread:
                self.look(next(iter(self.unread)))
            else:
                self.do(self.outbox[0])

    def work(self):
        if not self.lagging:
            self.catch_up()

    def crash(self, down, mid_send):
        """Only the ledger's tables survive. A card may have arrived with no record of it."""
        shows = [job.effect for job in self.outbox if isinstance(job.effect, Show)]
        context = Context(self.ledger, self.team, self.now)
        if mid_send and shows and (drawn := drawing(context, shows[0].post_id, Hearing.ALL)):
            self._put(drawn.post.place, drawn.card, drawn.post.message_id, drawn.post.reply_to)
        self.outbox, self.unread = self.ledger.jobs(), {}
        self.restart(down)

    def _put(self, place, card, message_id, reply_to):
        shown = super()._put(place, card, message_id, reply_to)
        forms = (section.form for section in card.sections if section.form)
        for button in (*card.buttons, *(each for form in forms for each in form.buttons)):
            if (shown.id, button.action) not in self.buttons:
                self.buttons.append((shown.id, button.action))
        self.witness.reads(shown)
        return shown
