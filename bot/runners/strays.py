"""Processes of a failed attempt that have left its process group, or outlived its keeper."""

import os
from contextlib import suppress
from pathlib import Path

lazy import psutil  # only a failure needs it

from bot.runners.keeper import GRACE_SECONDS, PID_FILE

MARK = "PHASEGATE_ATTEMPT_ID"  # inherited, unless a program clears its environment


def end_strays(attempt_id: str, papers: Path) -> None:
    def own_session() -> int | None:
        """The command's, unless its id has been given to another process since."""
        with suppress(OSError, ValueError, psutil.Error):
            leader, began = (
                int((papers / PID_FILE).read_text()),
                (papers / PID_FILE).stat().st_mtime,
            )
            reused = psutil.pid_exists(leader) and psutil.Process(leader).create_time() > began + 2
            return None if reused or psutil.boot_time() > began else leader
        return None

    def strays() -> set[psutil.Process]:
        found, session = set(), own_session()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == session or process.environ().get(MARK) == attempt_id:
                    found |= {process, *process.children(recursive=True)}
        return found

    left: set[psutil.Process] = set()
    for end in (psutil.Process.terminate, psutil.Process.kill):
        if not (left := left | strays()):
            return
        for process in left:
            with suppress(psutil.Error):
                end(process)
        left = set(psutil.wait_procs(left, GRACE_SECONDS)[1])
