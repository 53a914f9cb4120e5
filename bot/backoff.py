"""How long to wait before trying again."""

import random
from collections.abc import Iterator


def delays(first: float = 0.25, longest: float = 60) -> Iterator[float]:
    """Doubling, with jitter so that accounts which failed together do not return together."""
    delay = first
    while True:
        yield delay * random.uniform(0.8, 1)
        delay = min(2 * delay, longest)
