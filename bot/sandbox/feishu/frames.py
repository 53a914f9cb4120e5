"""The protobuf frames of Feishu's long connection. Nothing here touches a socket."""

import json
from base64 import b64decode
from dataclasses import dataclass

from lark_channel.ws.pb.google.protobuf.message import DecodeError
from lark_channel.ws.pb.pbbp2_pb2 import Frame

from bot.sandbox.chat import Json
from bot.sandbox.refusals import Violation

SERVICE_ID = 33554678
CONTROL, DATA = 0, 1


@dataclass(frozen=True)
class Ping:
    pass


@dataclass(frozen=True)
class Ack:
    frame_id: int
    succeeded: bool
    response: bytes | None  # what a click is answered with, as JSON


def pong_frame(client_config: Json) -> bytes:
    return _frame(CONTROL, 0, {"type": "pong"}, json.dumps(client_config).encode())


def event_frames(frame_id: int, event: Json, fragments: int) -> list[bytes]:
    """An event's frames. Only the last one sent has `frame_id`, as only that one is to be acked."""
    payload = json.dumps(event, ensure_ascii=False).encode()
    cuts = [len(payload) * index // fragments for index in range(fragments + 1)]
    headers = {"type": "event", "message_id": f"frame-{frame_id}", "trace_id": f"trace-{frame_id}"}
    # Backwards, and cut through characters: a client must join by `seq` before it decodes.
    return [
        _frame(
            DATA,
            frame_id if seq == 0 else 0,
            headers | {"sum": str(fragments), "seq": str(seq)},
            payload[cuts[seq] : cuts[seq + 1]],
        )
        for seq in reversed(range(fragments))
    ]


def read_frame(data: bytes) -> Ping | Ack:
    try:
        frame = Frame.FromString(data)
    except DecodeError:
        raise Violation("a binary message is no Frame") from None
    if not frame.IsInitialized() or frame.service != SERVICE_ID:
        raise Violation("a frame needs SeqID, LogID, method and the URL's service_id")
    headers = {header.key: header.value for header in frame.headers}
    if (frame.method, headers.get("type")) == (CONTROL, "ping"):
        return Ping()
    if (frame.method, headers.get("type")) != (DATA, "event"):
        raise Violation("a frame is neither a ping nor an ack")
    if headers.get("message_id") != f"frame-{frame.SeqID}":
        raise Violation("an ack must return the frame that completed the event")
    if not headers.get("biz_rt", "").isdigit():
        raise Violation("an ack needs the header biz_rt")
    try:
        body = json.loads(frame.payload)
        code, response = body["code"], body.get("data")
        if code not in (200, 500):
            raise ValueError(code)
        return Ack(
            frame.SeqID, code == 200, b64decode(response, validate=True) if response else None
        )
    except ValueError, TypeError, KeyError:
        raise Violation('an ack is {"code": 200 or 500, "data": optional base64}') from None


def _frame(method: int, frame_id: int, headers: dict[str, str], payload: bytes) -> bytes:
    frame = Frame(SeqID=frame_id, LogID=frame_id, service=SERVICE_ID, method=method)
    frame.payload = payload
    for key, value in headers.items():
        frame.headers.add(key=key, value=value)
    return bytes(frame.SerializeToString())
