"""The command behind each of the demo's agents. It makes up what a real one would have done."""

import json
import os
import struct
import zlib
from pathlib import Path

RESULTS = {
    "phase1": "42 份反馈，31 份提到柑橘风味",
    "phase2": "文案 196 字，已存为草稿",
    "phase3": "价格已写入草稿，尚未生效",
    "phase4": "商品已上架，通知已发出",
    "phase5": "已归档",
}
DRAFTS = {
    "phase1": ("试饮反馈.md", "“像咬了一口橙子”，31 人提到柑橘\n6 人觉得偏酸，建议手冲\n"),
    "phase2": ("商品文案.md", "晨光 · 浅烘新豆\n入口是明亮的柑橘，放凉后有蜂蜜的甜。\n"),
}


def cover(width: int = 480, height: int = 200) -> bytes:
    """A PNG of an orange sun over a table."""

    def colour(x: int, y: int) -> bytes:
        in_sun = (x - width // 2) ** 2 + (y - 130) ** 2 < 80**2
        return bytes.fromhex("6f4e37" if y > 150 else "f59e2b" if in_sun else "fdf3e1")

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = (b"\0" + b"".join(colour(x, y) for x in range(width)) for y in range(height))
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = map(chunk, (header, b"IDAT" + zlib.compress(b"".join(rows)), b"IEND"))
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


phase, comment = os.environ["PHASEGATE_PHASE"], os.environ.get("PHASEGATE_COMMENT")
if phase in DRAFTS:
    name, text = DRAFTS[phase]
    Path(name).write_text(text + (f"（已按意见修改：{comment}）\n" if comment else ""), "utf-8")
if phase == "phase2":
    Path("封面.png").write_bytes(cover())
checkpoint = {"phase": phase, "status": "completed", "result": {"message": RESULTS[phase]}}
Path(os.environ["PHASEGATE_CHECKPOINT"]).write_text(json.dumps(checkpoint))
