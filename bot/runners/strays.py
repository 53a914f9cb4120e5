"""Processes of a failed attempt that have left its process group, or outlived its keeper."""

from contextlib import suppress

from bot.runners.keeper import GRACE_SECONDS

MARK = "PHASEGATE_ATTEMPT_ID"  # inherited by them all; a process id may have been given out again


def end_strays(attempt_id: str) -> None:
    import psutil  # only a failure needs it

    def strays() -> set[psutil.Process]:
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(MARK) == attempt_id:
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
