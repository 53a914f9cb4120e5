"""Running an approved command in the foreground, and keeping the end of what it prints."""

import os
import select
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

_KEPT_BYTES = 8192
_WHOLE_PIPE = 2**20
_LOOK_SECONDS = 0.1


def run_in_view(command: Sequence[str], environment: Mapping[str, str]) -> tuple[int, str]:
    """Its exit status, as a shell would give it, and its last output."""
    try:
        child = subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
    except OSError as error:
        print(error, file=sys.stderr)
        return 126, str(error)
    with _passing_signals_to(child), child:
        kept = _show_output(child)
    # Half a secret would not be known for one.
    end = kept.split(maxsplit=1)[-1:] if len(kept) == _KEPT_BYTES else [kept]
    status = child.returncode
    return status if status >= 0 else 128 - status, b"".join(end).decode(errors="replace")


@contextmanager
def _passing_signals_to(child: subprocess.Popen[bytes]) -> Iterator[None]:
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal tells the child
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        signal.signal(signal.SIGTERM, on_terminate)


def _show_output(child: subprocess.Popen[bytes]) -> bytes:
    """Until it ends: what it leaves running in the background may hold its pipes for ever."""
    assert child.stdout
    assert child.stderr
    pipes, kept, ended = {child.stdout: sys.stdout, child.stderr: sys.stderr}, b"", False
    while pipes and not ended:
        ended = child.poll() is not None
        for pipe in select.select(pipes, [], [], 0 if ended else _LOOK_SECONDS)[0]:
            chunk = os.read(pipe.fileno(), _WHOLE_PIPE)
            kept = (kept + chunk)[-_KEPT_BYTES:]
            with suppress(BrokenPipeError), open(pipes[pipe].fileno(), "wb", closefd=False) as out:
                if chunk:
                    out.write(chunk)
                    out.flush()
                    continue
            pipe.close()
            del pipes[pipe]
    return kept
