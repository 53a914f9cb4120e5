"""All that a phase's command needs to know about phasegate. Copy it beside your own."""

import json
import os
import sys
from pathlib import Path


def work(jobs):
    """Call this phase's job with its text and the earlier results, and record what it returns."""
    phase = os.environ["PHASEGATE_PHASE"]
    finished = json.loads(Path(os.environ["PHASEGATE_RESULTS"]).read_bytes())
    earlier = {key: entry["result"] for key, entry in finished.items()}
    result = jobs[phase](sys.stdin.buffer.read().decode(), earlier)
    checkpoint = {"phase": phase, "status": "completed", "result": result}
    Path(os.environ["PHASEGATE_CHECKPOINT"]).write_text(json.dumps(checkpoint))


def step(done, total):
    """Shows on the progress card. A retry finds the same file, and can go on from there."""
    cache = {"currentStep": done, "totalSteps": total}
    Path(os.environ["PHASEGATE_CACHE"]).write_text(json.dumps(cache))


def save(name, text):
    Path("output").mkdir(exist_ok=True)
    Path("output", name).write_text(text, "utf-8")


def load(name):
    return Path("output", name).read_text("utf-8")
