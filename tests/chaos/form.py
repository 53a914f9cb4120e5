"""`make test` runs these tests in a short, seeded form. `make chaos` runs the long one."""

import os

LONG = os.environ.get("CHAOS") == "long"


def sized(short, long):
    return long if LONG else short
