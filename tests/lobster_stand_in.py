"""Plays Lobster for `gate.lobster`, with the real one's envelopes and its single-use tokens."""

import json
import os
import sys
from pathlib import Path

CASES = Path(__file__).parent / "cases/lobster"
state = Path(os.environ["LOBSTER_STATE_DIR"])
verb, options = sys.argv[1], dict(zip(sys.argv[2::2], [*sys.argv[3::2], None], strict=False))
with (state / "calls").open("a") as calls:
    print(
        verb,
        *(options[o] for o in ("--args-json", "--approve", "--response-json") if o in options),
        file=calls,
    )

token = state / options.get("--token", "none")[-40:]
if verb == "run":
    name = "needs_approval"
elif not token.exists():
    name = "error_token_reused"
else:
    token.unlink()
    going_on = "needs_input" if options.get("--approve") == "yes" else "ok"
    name = "cancelled" if "--cancel" in options or options.get("--approve") == "no" else going_on
envelope = json.loads((CASES / f"{name}.json").read_text())
if pause := envelope.get("requiresApproval") or envelope.get("requiresInput"):
    (state / pause["resumeToken"][-40:]).touch()
print(json.dumps(envelope))
