"""A small process that stands between the bot and one attempt of a command.

It outlives the bot, so a restart neither ends the command nor loses how it ended. Several may be
started for one attempt: they take turns at a lock, the first runs the command, and the others
report what it wrote down.

Starting Python takes longer than all else between two phases. So this file runs once, by its path
and with only the standard library, and forks a keeper for each socket that the bot hands it.
"""

import fcntl
import json
import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from io import BufferedReader, FileIO

STOP_FILE, PID_FILE = "stop", "pid"
LOG_BYTES = 2 * 2**20
GRACE_SECONDS = 2  # between SIGTERM and SIGKILL

_TAIL_BYTES = 64 * 2**10
_REPORTED_BYTES = 4096
_POLL_SECONDS = 0.05

Report = dict[str, str]  # the fields of an Exit


class Output(threading.Thread):
    """Keeps the beginning and the end of what the command prints, and never makes it wait."""

    def __init__(self, pipe: BufferedReader, log: FileIO) -> None:
        super().__init__(daemon=True)
        self._pipe, self._log = pipe, log
        self._tail, self._size = b"", 0

    def run(self) -> None:
        while chunk := self._pipe.read1(_TAIL_BYTES):
            self._write(chunk[: max(0, LOG_BYTES - _TAIL_BYTES - self._size)])
            self._tail, self._size = (self._tail + chunk)[-_TAIL_BYTES:], self._size + len(chunk)

    def finish(self) -> str:
        self.join(0.5)  # a daemon that the command left behind may hold the pipe open
        if (unwritten := self._size - (LOG_BYTES - _TAIL_BYTES)) > _TAIL_BYTES:
            self._write(b"\n[%d bytes left out]\n" % (unwritten - _TAIL_BYTES))
        if unwritten > 0:
            self._write(self._tail[-unwritten:])
        end = self._tail[-_REPORTED_BYTES:]
        if self._size > _REPORTED_BYTES:  # half a secret would not be known for one
            end = end.split(maxsplit=1)[-1] if end.strip() else b""
        return end.decode(errors="replace")

    def _write(self, chunk: bytes) -> None:
        with suppress(OSError):  # a full disk must not end work that needs none
            self._log.write(chunk)


class Keeper:
    def __init__(self, line: str) -> None:
        order = json.loads(line)
        self._command: list[str] = order["command"]
        self._environment: dict[str, str] = order["environment"]
        self._folder, self._papers, self._input = order["folder"], order["papers"], order["input"]
        self._log, self._timeout = order["log"], order["timeout"] or float("inf")
        self._told_to_end = False
        signal.signal(signal.SIGTERM, self._on_signal)

    def keep(self) -> Report:
        with FileIO(os.path.join(self._papers, "record"), "a+") as record:
            fcntl.flock(record, fcntl.LOCK_EX)
            record.seek(0)
            if written := record.readall():
                with suppress(ValueError):
                    return dict(json.loads(written))
                return {"kind": "interrupted"}
            if reason := self._reason_to_end(time.monotonic()):
                return {"kind": reason}
            record.write(b"\n")
            os.fsync(record.fileno())  # from here on it may have run, even after a power cut
            report = self._run()
            with suppress(OSError):
                record.write(json.dumps(report).encode())
            return report

    def _run(self) -> Report:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
        log, began = FileIO(os.open(self._log, flags, 0o666), "a"), time.monotonic()
        with open(self._input, "rb") as text:
            process = subprocess.Popen(
                self._command,
                cwd=self._folder,
                env=self._environment,
                stdin=text,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        with suppress(OSError), open(os.path.join(self._papers, PID_FILE), "w") as note:
            note.write(str(process.pid))
        assert isinstance(process.stdout, BufferedReader)
        output = Output(process.stdout, log)
        output.start()
        waiter = threading.Thread(target=process.wait, daemon=True)
        waiter.start()
        reason = None
        while waiter.is_alive() and not (reason := self._reason_to_end(began)):
            waiter.join(_POLL_SECONDS)
        _end_group(process.pid)
        waiter.join(GRACE_SECONDS)
        return self._verdict(reason, process.returncode) | {"output": output.finish()}

    def _verdict(self, reason: str | None, status: int) -> Report:
        if reason:
            return {"kind": reason}
        if status == 0:
            return {"kind": "done"}
        if self._told_to_end:  # a shutdown signals every process, in any order
            return {"kind": "interrupted"}
        return {"kind": "exit" if status > 0 else "signal", "about": str(abs(status))}

    def _reason_to_end(self, began: float) -> str | None:
        if os.path.exists(os.path.join(self._papers, STOP_FILE)):
            return "stopped"
        if time.monotonic() - began > self._timeout:
            return "timeout"
        return "interrupted" if self._told_to_end else None

    def _on_signal(self, *_: object) -> None:
        self._told_to_end = True


def _end_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.005)
            os.killpg(leader, 0)
        os.killpg(leader, signal.SIGKILL)


def _explained(error: Exception) -> str:
    if isinstance(error, FileNotFoundError) and os.path.isfile(error.filename or ""):
        return f"{error.filename}: its #! line names no program. Was it saved with CRLF line ends?"
    return str(error)


def _keep_one(line: socket.socket) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    order = line.makefile().readline()
    if order.endswith("\n"):  # or else the bot went in the middle of it
        try:
            report = Keeper(order).keep()
        except (OSError, ValueError) as error:
            report = {"kind": "unstarted", "about": _explained(error)}
        line.sendall(json.dumps(report).encode() + b"\n")


def _fork_keepers(bot: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that none is left as a zombie
    while handed := socket.recv_fds(bot, 1, 1)[1]:
        with socket.socket(fileno=handed[0]) as line:
            if os.fork() == 0:
                try:
                    bot.close()
                    _keep_one(line)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    _fork_keepers(socket.socket(fileno=0))
