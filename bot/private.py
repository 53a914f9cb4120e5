"""Files that never leave the machine, by a card or by git."""

import re

# These hold secrets, and lie just where users keep their agents' work.
SETTINGS = re.compile(
    r"(^|/)(\.env(\.[^/]*)?|(phasegate\.json5|openclaw\.json|auth-profiles\.json|\.phasegate)[^/]*)$"
)
_HIDDEN_OR_KEYS = re.compile(
    r"(^|/)(\.|(id_[a-z0-9]+|api\.json|api-token|device-key|ledger\.sqlite3.*)$)|\.(env|pem|key|p12)$"
)
_CREDENTIALS = re.compile(
    r"(^|/)((credentials?|secrets?)(/|\.(json5?|ya?ml|toml|txt)$|$)|task-preferences\.json$)"
)


def may_be_shown(relative_path: str) -> bool:
    name = relative_path.lower()
    return not any(kind.search(name) for kind in (SETTINGS, _HIDDEN_OR_KEYS, _CREDENTIALS))
