"""The deliveries that a webhook has taken, so that a replay never reaches the rules."""

from collections import OrderedDict

_KEPT = 50_000


class Repeats:
    """The ledger knows only what it has stored, and not a tap that was told it had failed."""

    def __init__(self) -> None:
        self._taken: OrderedDict[object, None] = OrderedDict()

    def __contains__(self, key: object) -> bool:
        return key in self._taken

    def add(self, key: object) -> None:
        """Only once it is answered for good: a repeat is acknowledged unread."""
        self._taken[key] = None
        if len(self._taken) > _KEPT:
            self._taken.popitem(last=False)
