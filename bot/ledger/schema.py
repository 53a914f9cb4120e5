"""The ledger's tables, and the steps from each version of them to the next."""

import sqlite3
from pathlib import Path

from bot.errors import UserError
from bot.ledger.failure import Explained

# A released step is never edited: a change is one more step. `user_version` counts those taken.
# Each record is whole in `body`, as JSON. The other columns exist to be searched.
MIGRATIONS = (
    """
    CREATE TABLE requests (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, run_id TEXT NOT NULL, path TEXT NOT NULL,
        agent_tag TEXT NOT NULL, closed_at REAL, decided_at REAL, due_at REAL, body TEXT NOT NULL
    );
    CREATE INDEX requests_by_run ON requests (run_id);
    CREATE INDEX requests_open ON requests (seq) WHERE closed_at IS NULL;
    CREATE INDEX requests_decided ON requests (decided_at) WHERE decided_at IS NOT NULL;
    CREATE INDEX requests_due ON requests (due_at) WHERE due_at IS NOT NULL;

    CREATE TABLE runs (
        path TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, names TEXT NOT NULL, gone INTEGER NOT NULL,
        ended INTEGER NOT NULL, changed_at REAL NOT NULL, due_at REAL, body TEXT NOT NULL
    );
    CREATE INDEX runs_recent ON runs (gone, ended, changed_at DESC);
    CREATE INDEX runs_due ON runs (due_at) WHERE due_at IS NOT NULL;
    CREATE TABLE run_tags (path TEXT, tag TEXT, PRIMARY KEY (path, tag)) WITHOUT ROWID;
    CREATE INDEX run_tags_by_tag ON run_tags (tag);

    CREATE TABLE posts (id TEXT PRIMARY KEY, message_key TEXT, body TEXT NOT NULL);
    CREATE INDEX posts_by_message ON posts (message_key);
    CREATE TABLE showings (
        request_id TEXT, post_id TEXT, chat TEXT, room TEXT, closed_at REAL,
        PRIMARY KEY (request_id, post_id)
    ) WITHOUT ROWID;
    CREATE INDEX showings_by_room ON showings (room, closed_at);
    CREATE INDEX showings_open ON showings (chat) WHERE closed_at IS NULL;

    CREATE TABLE chatter (room TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE links (bot TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE moves (old TEXT PRIMARY KEY, new TEXT NOT NULL);
    CREATE TABLE marks (key TEXT PRIMARY KEY, value TEXT NOT NULL, at REAL NOT NULL);
    CREATE INDEX marks_by_age ON marks (at);
    CREATE TABLE alive (only INTEGER PRIMARY KEY CHECK (only = 1), at REAL NOT NULL);

    CREATE TABLE outbox (id INTEGER PRIMARY KEY, token TEXT NOT NULL, body TEXT NOT NULL);
    """,
    # Also marks the ledger as holding effects, such as launches, that version 1 does not know.
    "CREATE TABLE alarms (key TEXT PRIMARY KEY, due_at REAL NOT NULL)",
    """
    ALTER TABLE posts ADD COLUMN changed_at REAL NOT NULL DEFAULT 0;
    UPDATE posts SET changed_at = coalesce((SELECT at FROM alive), 0);
    CREATE INDEX posts_by_age ON posts (changed_at);
    CREATE INDEX requests_by_path ON requests (path, decided_at) WHERE decided_at IS NOT NULL;
    """,
)


def connect(path: Path | None, read_only: bool = False) -> sqlite3.Connection:
    """Open the ledger at this release's version. With no path, it lives in memory."""
    address = f"{path.as_uri()}?mode={'ro' if read_only else 'rwc'}" if path else ":memory:"
    with Explained():
        # Two threads use it, in turns.
        db = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise UserError(f"{path} was written by a newer phasegate. Upgrade phasegate.")
        if not read_only:
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
            db.execute("PRAGMA temp_store = MEMORY")  # or each savepoint copies pages to a file
            migrate(db, MIGRATIONS)
        elif version < len(MIGRATIONS):
            raise UserError(f"{path} needs an upgrade. Start `phasegate run` once.")
    return db


def migrate(db: sqlite3.Connection, steps: tuple[str, ...]) -> None:
    """Each step happens whole or not at all."""
    taken = db.execute("PRAGMA user_version").fetchone()[0]
    for version, step in enumerate(steps[taken:], taken + 1):
        with db:
            db.executescript(f"BEGIN IMMEDIATE; {step}; PRAGMA user_version = {version}; COMMIT;")
