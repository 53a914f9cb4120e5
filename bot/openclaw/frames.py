"""Reading what the gateway sends. A part that has not the expected shape counts as absent."""

import json
from typing import Any

Json = dict[str, Any]


def read_frame(data: object) -> Json:
    try:
        frame = json.loads(data) if isinstance(data, str) else None
        # The gateway cuts text by UTF-16 units. Half an emoji could be neither stored nor sent.
        frame = json.loads(json.dumps(frame, ensure_ascii=False).encode(errors="replace"))
    except ValueError, RecursionError:
        return {}
    return frame if isinstance(frame, dict) else {}


def object_at(parent: Json, key: str) -> Json:
    return value if isinstance(value := parent.get(key), dict) else {}


def objects_at(parent: Json, key: str) -> list[Json]:
    listed = value if isinstance(value := parent.get(key), list) else []
    return [each for each in listed if isinstance(each, dict)]


def text_at(parent: Json, key: str) -> str:
    return value if isinstance(value := parent.get(key), str) else ""
