"""The programs that are timed, each on a simulator and in a folder of its own."""
