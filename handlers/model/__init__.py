"""The nouns: what users write (tasks, the team) and what the ledger keeps."""
