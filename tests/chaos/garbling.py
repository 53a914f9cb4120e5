"""Spoiling one part of a JSON value, for the fuzz tests."""

import copy

JUNK = (
    None,
    True,
    0,
    -1,
    2**70,
    1e308,
    "",
    "x",
    "\ud83d",
    "\x00",
    "<b>",
    [],
    [None],
    [[]],
    {},
    {"a": {}},
)


def garbled(value, random):
    holder = [copy.deepcopy(value)]
    parent, key = random.choice(list(_slots(holder)))
    if parent is not holder and random.random() < 0.2:
        del parent[key]
    else:
        parent[key] = copy.deepcopy(random.choice(JUNK))
    return holder[0]


def _slots(parent):
    for key in parent if isinstance(parent, dict) else range(len(parent)):
        yield parent, key
        if isinstance(parent[key], dict | list):
            yield from _slots(parent[key])
