"""Running an approved command in the foreground, and keeping the end of what it prints."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from threading import Thread
from typing import IO

_KEPT_BYTES = 8192


def run_in_view(command: Sequence[str], environment: Mapping[str, str]) -> tuple[int, str]:
    """Its exit status, as a shell would give it, and its last output."""
    kept = bytearray()
    try:
        child = subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
    except OSError as error:
        print(error, file=sys.stderr)
        return 126, str(error)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends that to the child as well
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    pipes = ((child.stdout, sys.stdout), (child.stderr, sys.stderr))
    pumps = [Thread(target=_pump, args=(p, out.fileno(), kept), daemon=True) for p, out in pipes]
    for pump in pumps:
        pump.start()
    status = child.wait()
    for pump in pumps:
        pump.join()
    # Half a secret would not be known for one.
    end = kept.split(maxsplit=1)[-1:] if len(kept) == _KEPT_BYTES else [kept]
    return status if status >= 0 else 128 - status, b"".join(end).decode(errors="replace")


def _pump(pipe: IO[bytes], out: int, kept: bytearray) -> None:
    with suppress(BrokenPipeError), pipe, open(out, "wb", closefd=False) as shown:
        while chunk := os.read(pipe.fileno(), 65536):
            kept.extend(chunk)
            del kept[:-_KEPT_BYTES]
            shown.write(chunk)
            shown.flush()
