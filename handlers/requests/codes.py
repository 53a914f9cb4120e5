"""The short codes that name requests."""

from hashlib import sha256
from itertools import count

from handlers.state import Context

# Letters and digits take turns, so that no code is a word. None of them looks like another.
_LETTERS, _DIGITS = "ABCDEFGHJKMNPQRSTUVWXYZ", "23456789"
CODE = "(?:[A-Za-z][0-9]){2,4}"


def new_code(ctx: Context, subject: str) -> str:
    """A code that no request has ever had: an old card or word cannot land on new work."""
    for attempt in count():
        noise = sha256(f"{subject} {ctx.now} {attempt}".encode()).digest()
        pairs = 2 + attempt // 4  # longer only once the short ones run out
        code = "".join(
            _LETTERS[noise[2 * n] % len(_LETTERS)] + _DIGITS[noise[2 * n + 1] % len(_DIGITS)]
            for n in range(pairs)
        )
        if ctx.state.request(code) is None:
            break
    return code
