"""The secrets that the process knows. They go before a text is cut: half of one is past finding."""

SHORTEST_SECRET = 12  # a shorter one, such as a proxy's password, would be found everywhere

known: set[str] = set()


def without_secrets(text: str, shortest: int = SHORTEST_SECRET) -> str:
    found = [secret for secret in tuple(known) if len(secret) >= shortest and secret in text]
    for secret in sorted(found, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text
