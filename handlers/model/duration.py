"""Spans of time with a unit. Kept apart so that the command line reads them without pydantic."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_SPAN = re.compile(r"\s*+(\d{1,15}+(?:\.\d*+)?|\.\d++)\s*+(ms|s|m|min|h|d)\s*+")


def seconds_in(text: str) -> float | None:
    """`30m` and the like, or None for anything else."""
    spelt = _SPAN.fullmatch(text.lower())
    return float(spelt[1]) * _SECONDS[spelt[2]] if spelt else None
