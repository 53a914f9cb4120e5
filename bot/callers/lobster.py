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
from handlers.lobster import TooComplex, question_of, way_on, why_unsafe

_TRIES = 3  # at an answer that Lobster accepts


class Workflow:
    """Its pause is kept on disk until the moment of resuming, so that neither happens twice."""

    def __init__(
        self, client: Client, file: Path, key: str, asking: Json, environment: Mapping[str, str]
    ) -> None:
        self._client = client
        self._file = file
        self._key = key
        self._asking = asking
        self._environment = environment
        self._pause = client.home.folder / f"lobster-{key}.json"

    def run(self, arguments: str) -> tuple[Json, Json]:
        """Lobster's last envelope, and the last answer."""
        envelope = self._left_paused() or self._lobster(
            "run", "--file", str(self._file), "--args-json", arguments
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
            raise UserError(f"{self._file}: {_complaint(envelope)}")
        return envelope, answer

    def _pass(self, paused: Json, question: Json) -> tuple[Json, Json]:
        complaint = ""
        for attempt in range(_TRIES):
            write_privately(self._pause, json.dumps(paused))
            detail = {"detail": f"{complaint}\n{question['detail']}".strip()}
            shown = _redacted(question | detail | self._asking)
            answer = ask_and_wait(self._client, shown, digest(self._key, paused, attempt))
            self._pause.unlink()
            typed = question.get("freeText") and answer.get("choice")
            if complaint := why_unsafe(self._file.read_text("utf-8-sig"), typed) if typed else "":
                continue
            way = way_on(paused, answer["status"] == "approved", answer.get("choice"))
            envelope = self._lobster("resume", *way, by=answer.get("decidedBy"))
            # Only an answer that does not fit leaves the token unspent.
            complaint = _complaint(envelope)
            if "schema validation" not in complaint or "--response-json" not in way:
                return envelope, answer
        self._lobster("resume", *way_on(paused, approved=False))
        raise UserError(f"{self._file}: {complaint}")

    def _left_paused(self) -> Json | None:
        with suppress(OSError):
            if time.time() - self._pause.stat().st_mtime < self._asking["timeout"]:
                return dict(json.loads(self._pause.read_text()))
        return None

    def _lobster(self, verb: str, *arguments: str, by: str | None = None) -> Json:
        mode = ("--mode", "tool") if verb == "run" else ()
        try:
            done = subprocess.run(
                ["lobster", verb, *mode, *arguments],
                env={**self._environment, "LOBSTER_APPROVAL_APPROVED_BY": by or ""},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
            )
            return dict(json.loads(done.stdout))
        except FileNotFoundError:
            raise UserError(
                "lobster is not on the PATH. Run: npm install -g @clawdbot/lobster"
            ) from None
        except ValueError, TypeError:
            raise UserError(
                f"lobster {verb} ended with status {done.returncode} and no result."
            ) from None


def _redacted(question: Json) -> Json:
    return dict(json.loads(redact(json.dumps(question, ensure_ascii=False))))


def _complaint(envelope: Json) -> str:
    return redact(str((envelope.get("error") or {}).get("message") or ""))
