"""How Feishu signs and encrypts what it posts to a webhook."""

import json
from base64 import b64decode
from hashlib import sha256

from Crypto.Cipher import AES
from Crypto.Util.Padding import unpad

from bot.channels.endpoint import Posted, matches
from bot.channels.feishu.api import Json

SIGNATURE = "X-Lark-Signature"


class Seal:
    def __init__(self, encrypt_key: str) -> None:
        self._key = encrypt_key

    def is_on(self, posted: Posted) -> bool:
        stamp = posted.header("X-Lark-Request-Timestamp") + posted.header("X-Lark-Request-Nonce")
        signed = (stamp + self._key).encode(errors="replace") + posted.body
        return matches(posted.header(SIGNATURE), sha256(signed).hexdigest())

    def open(self, body: bytes) -> Json:
        """Empty for any fault: telling bad padding from the rest would help to decrypt a body."""
        try:
            content = json.loads(self._decrypt(b64decode(json.loads(body)["encrypt"])))
        except ValueError, TypeError, KeyError, RecursionError:
            return {}
        return content if isinstance(content, dict) else {}

    def _decrypt(self, sealed: bytes) -> bytes:
        key, size = sha256(self._key.encode()).digest(), AES.block_size
        return unpad(AES.new(key, AES.MODE_CBC, sealed[:size]).decrypt(sealed[size:]), size)
