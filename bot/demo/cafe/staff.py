"""The command behind each of the demo's agents. It only says what a real one would have done."""

import json
import os
from pathlib import Path

RESULTS = {
    "phase1": "42 份反馈，31 份提到柑橘风味",
    "phase2": "文案 196 字，已存为草稿",
    "phase3": "价格已写入草稿，尚未生效",
    "phase4": "商品已上架，通知已发出",
    "phase5": "已归档",
}

phase = os.environ["PHASEGATE_PHASE"]
checkpoint = {"phase": phase, "status": "completed", "result": {"message": RESULTS[phase]}}
Path(os.environ["PHASEGATE_CHECKPOINT"]).write_text(json.dumps(checkpoint))
