"""Installs phasegate as users do, from a wheel and from a git URL, and tries it elsewhere."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

CHECKOUT = Path(__file__).resolve().parents[1]
LONGEST_SECONDS = 900


def output_of(*command: object, **how: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def snapshot(repository: Path) -> str:
    """The files as they are now, in a repository of their own: CI's checkout may have none."""
    unconfigured = {"PATH": os.environ["PATH"]}
    git = ("git", f"--git-dir={repository}", f"--work-tree={CHECKOUT}")
    author = ("-c", "user.name=phasegate", "-c", "user.email=phasegate@example.com")
    output_of("git", "init", "--quiet", "--bare", repository, env=unconfigured)
    output_of(*git, "add", CHECKOUT, env=unconfigured)
    output_of(*git, *author, "commit", "--message", "Snapshot", env=unconfigured)
    return f"git+{repository.as_uri()}"


class User:
    """Has the installed program and an empty home, and nothing of the checkout."""

    def __init__(self, program: Path, home: Path) -> None:
        home.mkdir()
        self._program, self._home = program, home
        self._there = {"cwd": home, "env": {"HOME": str(home), "PATH": os.defpath}}

    def plays_the_demo(self) -> None:
        shown = output_of(self._program, "demo", input="确认\n" * 3, **self._there)
        phases = json.loads(shown[shown.index("\n{") :])["phases"].values()
        answers = [phase["confirmation"]["status"] for phase in phases if "confirmation" in phase]
        assert answers == ["approved"] * 3, shown

    def opens_the_web_demo(self) -> None:
        command = (self._program, "demo", "--web", "--no-open")
        fetch = build_opener(ProxyHandler({})).open
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **self._there) as demo:
            try:
                [url] = re.findall(r"http://\S+", demo.stdout.readline())
                assert b"<html" in fetch(url).read()
                static = CHECKOUT / "bot/demo/web/static"
                for file in static.rglob("[!.]*.*"):
                    served = fetch(urljoin(url, f"/static/{file.relative_to(static)}"))
                    assert served.read() == file.read_bytes(), file
            finally:
                demo.terminate()
        assert demo.returncode == 0

    def installs_the_skill(self) -> None:
        shown = output_of(self._program, "skill", "--dir", self._home, **self._there)
        installed = self._home / "skills/phasegate/SKILL.md"
        assert installed.read_text() == (CHECKOUT / "bot/skill/SKILL.md").read_text()
        assert (CHECKOUT / "bot/skill/HEARTBEAT.md").read_text() in shown


def main(scratch: Path) -> None:
    output_of(sys.executable, "-m", "venv", scratch / "venv")
    pip = (scratch / "venv/bin/python", "-I", "-m", "pip", "--quiet")
    output_of(*pip, "wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT)
    sources = {"wheel": next(scratch.glob("*.whl")), "git": snapshot(scratch / "phasegate.git")}
    # One environment serves both, since it is the dependencies that take the time.
    for name, source in sources.items():
        pinned = ("--constraint", CHECKOUT / "constraints.txt")
        output_of(*pip, "install", "--no-compile", *pinned, source, cwd=scratch)
        user = User(scratch / "venv/bin/phasegate", scratch / name)
        user.plays_the_demo()
        user.opens_the_web_demo()
        user.installs_the_skill()
        output_of(*pip, "uninstall", "--yes", "phasegate")
        print(f"{name}: installed; the demo, the web demo and the skill work", flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("The check of the installs hangs."))
    signal.alarm(LONGEST_SECONDS)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
