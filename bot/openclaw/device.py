"""The key by which the gateway knows this bot from one connection to the next."""

import sys
from base64 import urlsafe_b64encode
from hashlib import sha256
from typing import Any

lazy from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

_PROTOCOL = 4
_CLIENT = "cli"  # the gateway takes client ids only from a fixed list


class Device:
    def __init__(self, seed: str) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(sha256(seed.encode()).digest())

    def greeting(
        self, challenge: dict[str, Any], auth: dict[str, str], scopes: list[str], caps: list[str]
    ) -> dict[str, Any]:
        """The parameters of `connect`."""
        public, nonce, at = (
            self._key.public_key().public_bytes_raw(),
            challenge["nonce"],
            challenge["ts"],
        )
        name = sha256(public).hexdigest()
        who = ("v3", name, _CLIENT, _CLIENT, "operator", ",".join(scopes))
        signed = "|".join((*who, str(at), auth.get("token", ""), nonce, sys.platform, ""))
        return {
            "minProtocol": _PROTOCOL,
            "maxProtocol": _PROTOCOL,
            "role": "operator",
            "auth": auth,
            "client": {
                "id": _CLIENT,
                "mode": _CLIENT,
                "version": "phasegate",
                "platform": sys.platform,
            },
            "scopes": scopes,
            "caps": caps,
            "device": {
                "id": name,
                "publicKey": _text(public),
                "signature": _text(self._key.sign(signed.encode())),
                "signedAt": at,
                "nonce": nonce,
            },
        }


def _text(raw: bytes) -> str:
    return urlsafe_b64encode(raw).decode().rstrip("=")
