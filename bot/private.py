"""Files that never leave the machine, by a card or by git."""

import re
from pathlib import Path

# These hold secrets, and lie just where users keep their agents' work.
SETTINGS = re.compile(
    r"(^|/)(\.env(\.[^/]*)?|(phasegate\.json5|openclaw\.json|auth-profiles\.json|\.phasegate)[^/]*)$"
)
_HIDDEN_OR_KEYS = re.compile(
    r"(^|/)(\.|(id_[a-z0-9]+|api\.json|api-token|device-key|ledger\.sqlite3.*)$)|\.(env|pem|key|p12)$"
)
_LOBSTER_PAUSE = re.compile(r"(^|/)lobster-[0-9a-f]{32}\.json$")  # its token approves a step
_CREDENTIALS = re.compile(
    r"(^|/)((credentials?|secrets?)(/|\.(json5?|ya?ml|toml|txt)$|$)|task-preferences\.json$)"
)


def may_be_shown(relative_path: str) -> bool:
    name = relative_path.lower()
    kinds = SETTINGS, _HIDDEN_OR_KEYS, _LOBSTER_PAUSE, _CREDENTIALS
    return not any(kind.search(name) for kind in kinds)


def may_be_attached(file: Path, folder: Path, home: Path) -> bool:
    """By its name, and by where it really is. `folder` is the caller's working folder.

    Agents work in such places as ~/.openclaw/workspace, so what lies above them does not count.
    """
    real, folder, home = file.resolve(), folder.resolve(), home.resolve()
    at_hand = real.is_relative_to(folder)
    if real.is_relative_to(home) and not (at_hand and folder.is_relative_to(home)):
        return False
    place = real.relative_to(folder) if at_hand else real
    return may_be_shown(file.name) and may_be_shown(str(place))
