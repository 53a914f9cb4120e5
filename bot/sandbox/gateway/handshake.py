"""Who may connect: the protocol version, the device's signature and the shared secret."""

from base64 import urlsafe_b64decode
from hashlib import sha256
from typing import Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import Field

from bot.sandbox.gateway.wire import Misuse, Refused, Text, now_ms
from bot.sandbox.refusals import Shape

PROTOCOL = 4
_CLOCK_SKEW_MS = 120_000


class Client(Shape):
    id: Literal["cli", "gateway-client", "test"]  # the rest of the list names OpenClaw's own apps
    mode: Literal["cli", "backend", "test"]
    version: Text
    platform: Text
    display_name: str = Field("", alias="displayName", min_length=1)


class Device(Shape):
    id: Text
    public_key: Text = Field(alias="publicKey")
    signature: Text
    signed_at: int = Field(alias="signedAt")
    nonce: Text


class Greeting(Shape):
    min_protocol: int = Field(alias="minProtocol", ge=1)
    max_protocol: int = Field(alias="maxProtocol", ge=1)
    client: Client
    device: Device  # loopback works without one, but nothing promises that
    role: Literal["operator"] = "operator"
    auth: dict[Literal["token", "password"], str] = Field(default_factory=dict)
    scopes: list[Text] = Field(default_factory=list)
    caps: list[Text] = Field(default_factory=list)


def admit(greeting: Greeting, nonce: str, secret: str) -> None:
    if not greeting.min_protocol <= PROTOCOL <= greeting.max_protocol:
        details = {"code": "PROTOCOL_MISMATCH", "expectedProtocol": PROTOCOL}
        raise Misuse("protocol mismatch", details=details)
    _check_device(greeting, nonce)
    # Either field may carry the secret. A wrong one is the operator's fault, not the client's.
    offered = greeting.auth.get("token") or greeting.auth.get("password")
    if offered != secret:
        fault = "mismatch" if offered else "missing"
        details = {"code": f"AUTH_TOKEN_{fault.upper()}"}
        raise Refused(f"unauthorized: gateway token {fault}", details=details)


def _check_device(greeting: Greeting, nonce: str) -> None:
    device, client = greeting.device, greeting.client
    if device.nonce != nonce:
        raise _bad_device("nonce mismatch", "NONCE_MISMATCH")
    if abs(now_ms() - device.signed_at) > _CLOCK_SKEW_MS:
        raise _bad_device("signature expired", "SIGNATURE_EXPIRED")
    who = ("v3", device.id, client.id, client.mode, greeting.role, ",".join(greeting.scopes))
    proof = (str(device.signed_at), greeting.auth.get("token", ""), nonce)
    signed = "|".join((*who, *proof, client.platform.lower(), "")).encode()
    try:
        key = urlsafe_b64decode(device.public_key + "==")
        if sha256(key).hexdigest() != device.id:
            raise _bad_device("identity mismatch", "DEVICE_ID_MISMATCH")
        signature = urlsafe_b64decode(device.signature + "==")
        Ed25519PublicKey.from_public_bytes(key).verify(signature, signed)
    except InvalidSignature, ValueError:
        raise _bad_device("signature invalid", "SIGNATURE_INVALID") from None


def _bad_device(fault: str, code: str) -> Misuse:
    return Misuse(f"device {fault}", details={"code": f"DEVICE_AUTH_{code}"})
