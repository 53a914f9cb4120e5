"""How Feishu encrypts and signs what it posts to a webhook."""

import json
import secrets
from base64 import b64encode
from datetime import datetime
from hashlib import sha256

from Crypto.Cipher import AES
from Crypto.Util.Padding import pad

from bot.sandbox.chat import Json


def seal(payload: Json, encrypt_key: str) -> bytes:
    """The request's body, which without a key is the payload in the clear."""
    plain = json.dumps(payload, ensure_ascii=False).encode(errors="backslashreplace")
    if not encrypt_key:
        return plain
    iv = secrets.token_bytes(AES.block_size)
    cipher = AES.new(sha256(encrypt_key.encode()).digest(), AES.MODE_CBC, iv)
    sealed = b64encode(iv + cipher.encrypt(pad(plain, AES.block_size)))
    # Compact, so that an app which signs the body after parsing and dumping it gets it wrong.
    return json.dumps({"encrypt": sealed.decode()}, separators=(",", ":")).encode()


def signature_headers(body: bytes, encrypt_key: str, now: datetime) -> dict[str, str]:
    if not encrypt_key:
        return {}
    timestamp, nonce = str(int(now.timestamp())), str(secrets.randbits(31))
    return {
        "X-Lark-Request-Timestamp": timestamp,
        "X-Lark-Request-Nonce": nonce,
        "X-Lark-Signature": sha256((timestamp + nonce + encrypt_key).encode() + body).hexdigest(),
    }
