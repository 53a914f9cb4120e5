"""A large event comes in several frames, in any order."""

from collections.abc import Mapping
from dataclasses import dataclass, field

MOST_PARTS = 256
MOST_EVENTS = 16  # that are incomplete at one time
LARGEST_EVENT = 2**20  # a text is 150 KB at most
_IDLE_SECONDS = 5


@dataclass
class _Partial:
    total: int
    touched: float = 0
    parts: dict[int, bytes] = field(default_factory=dict)


class Fragments:
    """What is dropped here is not acknowledged, so Feishu offers it again."""

    def __init__(self) -> None:
        self._partials: dict[str, _Partial] = {}

    def add(self, headers: Mapping[str, str], payload: bytes, now: float) -> bytes | None:
        """The event, if this frame completes it. Raises ValueError for a frame that fits none."""
        total = int(headers.get("sum", 1))
        if total <= 1:
            return payload
        name, number = headers.get("message_id", ""), int(headers.get("seq", -1))
        if not 0 <= number < total <= MOST_PARTS:
            raise ValueError("no such part")
        event = self._partials.pop(name, None)
        if event is None or event.total != total or now - event.touched > _IDLE_SECONDS:
            event = _Partial(total)
        event.parts[number], event.touched = payload, now
        if sum(map(len, event.parts.values())) > LARGEST_EVENT:
            raise ValueError("too large an event")
        if len(event.parts) == total:
            return b"".join(event.parts[each] for each in range(total))
        self._partials[name] = event
        if len(self._partials) > MOST_EVENTS:
            del self._partials[next(iter(self._partials))]
        return None
