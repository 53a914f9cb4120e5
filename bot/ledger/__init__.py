"""The SQLite ledger: the truth about decisions, and the effects still to be done."""
