"""Stand-ins for the researcher, the writer and the editor."""

import os

from kit import load, save, step, work

ANGLES = ("history", "market", "science")


def research(text, earlier):
    step(1, 1)
    return {"message": f"Notes on: {text}"}


def write(text, earlier):
    title = f"# {os.environ['PHASEGATE_VALUE_TOPIC']}"
    save("draft.md", "\n\n".join([title, *(earlier[angle]["message"] for angle in ANGLES)]))
    return {"message": f"{len(load('draft.md').split())} words, from {len(ANGLES)} sets of notes"}


def publish(text, earlier):
    save("published.md", load("draft.md"))
    return {"message": "Published"}


work({**dict.fromkeys(ANGLES, research), "write": write, "publish": publish})
