"""Running a Lobster workflow, with a person's answer at each of its pauses."""

import json
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bot.callers.asking import ask_and_wait
from bot.callers.client import Client, Json, digest
from bot.errors import UserError
from bot.home import write_privately
from bot.logs import redact
from handlers.lobster import TooComplex, question_of, way_on

_TRIES = 3  # at an answer that Lobster accepts


class Workflow:
    """Its pause is kept on disk until the moment of resuming, so that neither happens twice."""

    def __init__(
        self, client: Client, key: str, asking: Json, environment: Mapping[str, str]
    ) -> None:
        self._client = client
        self._key = key
        self._asking = asking
        self._environment = environment
        self._pause = client.home.folder / f"lobster-{key}.json"

    def run(self, file: Path, arguments: str) -> tuple[Json, Json]:
        """Lobster's last envelope, and the last answer."""
        envelope = self._left_paused() or self._lobster(
            "run", "--file", str(file), "--args-json", arguments
        )
        answer = {"status": "approved"}
        try:
            while answer["status"] == "approved" and (question := question_of(envelope)):
                envelope, answer = self._pass(envelope, question)
        except TooComplex as error:
            self._lobster("resume", *way_on(envelope, approved=False))
            raise UserError(
                f'The step "{error}" wants more than one value, which a chat cannot give. '
                "Split it into steps of one value each."
            ) from None
        except KeyboardInterrupt:
            self._pause.unlink(missing_ok=True)
            raise
        if not envelope.get("ok"):
            raise UserError(f"{file}: {_complaint(envelope)}")
        return envelope, answer

    def _pass(self, paused: Json, question: Json) -> tuple[Json, Json]:
        detail = question["detail"]
        for attempt in range(_TRIES):
            write_privately(self._pause, json.dumps(paused))
            body = json.loads(redact(json.dumps(question | self._asking, ensure_ascii=False)))
            answer = ask_and_wait(self._client, body, digest(self._key, paused, attempt))
            self._pause.unlink()
            way = way_on(paused, answer["status"] == "approved", answer.get("choice"))
            envelope = self._lobster("resume", *way)
            # Only an answer that does not fit leaves the token unspent.
            if "schema validation" not in _complaint(envelope) or "--response-json" not in way:
                break
            question = question | {"detail": f"{_complaint(envelope)}\n{detail}"}
        return envelope, answer

    def _left_paused(self) -> Json | None:
        with suppress(OSError):
            if time.time() - self._pause.stat().st_mtime < self._asking["timeout"]:
                return dict(json.loads(self._pause.read_text()))
        return None

    def _lobster(self, verb: str, *arguments: str) -> Json:
        mode = ("--mode", "tool") if verb == "run" else ()
        try:
            done = subprocess.run(
                ["lobster", verb, *mode, *arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
            )
            return dict(json.loads(done.stdout))
        except FileNotFoundError:
            raise UserError(
                "lobster is not on the PATH. Run: npm install -g @clawdbot/lobster"
            ) from None
        except (ValueError, TypeError):
            raise UserError(
                f"lobster {verb} ended with status {done.returncode} and no result."
            ) from None


def _complaint(envelope: Json) -> str:
    return redact(str((envelope.get("error") or {}).get("message") or ""))
