"""All the I/O: channels, task files, the ledger, timers and the command line."""
