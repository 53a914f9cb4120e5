"""After every test, all that the product put out is searched for the secrets of its accounts.

The secrets are known here by the simulators' own spelling, and not from the product's list:
one that the product has failed to note is the likeliest to leak.
"""

import json
import logging
import os
import re
import sys
from asyncio.subprocess import SubprocessStreamProtocol
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from bot.logs import TextLines

ROOT = Path(__file__).parents[1]
PRODUCT, TESTS = f"{ROOT}/bot/", f"{ROOT}/tests/"
# Only their beginnings, so that a secret which was cut short is found too.
SANDBOX_SECRETS = (
    *(rb":sandbox-\w", rb"%3Asandbox-\w"),  # a Telegram bot's token, also in an address
    *(rb"sandbox-secret-", rb"t-[0-9a-f]{32}"),  # a Feishu app's secret, and its tenant token
    rb"sandbox-gateway-token",
)
SECRET_SETTINGS = ("encryptKey", "verificationToken", "webhookSecret")
CALLS_THAT_SIGN_IN = ("token", "endpoint", "setWebhook")
FILES_THAT_KEEP_SECRETS = re.compile(
    r"\.env.*|phasegate\.json5.*|openclaw\.json.*|\.?(api\.json|api-token)(\.\d+)?"
)


class SecretSearch:
    """It only listens: each call that it wraps goes on as it would have."""

    def __init__(self):
        self._output = []  # where it went, and the text
        self._written_by_the_test = set()
        self._searched = {"tests": 0, "outputs": 0}
        sys.addaudithook(self._on_audit_event)

    @pytest.fixture(autouse=True)
    def listen_for_secrets(self, monkeypatch, caplog):
        self._output, self._written_by_the_test = [], set()
        make_record, invoke = logging.Logger.makeRecord, CliRunner.invoke
        receive, pipes = SubprocessStreamProtocol.pipe_data_received, defaultdict(bytearray)

        def logged(*arguments, **named):
            record = make_record(*arguments, **named)
            self._output.append(
                ("the log", TextLines().format(logging.makeLogRecord(vars(record))))
            )
            return record

        def invoked(*arguments, **named):
            result = invoke(*arguments, **named)
            self._output.append(("a command's output", result.output))
            return result

        def received(process, pipe, data):
            if (process, pipe) not in pipes:
                self._output.append(("a command's output", pipes[process, pipe]))
            pipes[process, pipe] += data  # also what the test never reads
            receive(process, pipe, data)

        monkeypatch.setattr(logging.Logger, "makeRecord", logged)
        monkeypatch.setattr(CliRunner, "invoke", invoked)
        monkeypatch.setattr(SubprocessStreamProtocol, "pipe_data_received", received)
        caplog.set_level(logging.INFO, "bot")  # as `phasegate run` logs
        caplog.handler.setLevel(logging.WARNING)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if call.when == "teardown" and report.passed:
            office, folder = map((item.funcargs or {}).get, ("office", "tmp_path"))
            output = [*self._output, ("the terminal", report.capstdout + report.capstderr)]
            output += [*_sent(office), *_given_to_commands(office)] if office else []
            output += self._files(folder) if folder else []
            report.outputs_searched = len(output)
            if leaks := _leaks(_secrets(office, folder), output):
                report.outcome, report.longrepr = "failed", "\n".join(leaks)
        return report

    def pytest_runtest_logreport(self, report):
        if hasattr(report, "outputs_searched"):
            self._searched["tests"] += 1
            self._searched["outputs"] += report.outputs_searched

    def pytest_terminal_summary(self, terminalreporter):
        line = "Searched for secrets: {outputs} outputs of {tests} tests"
        terminalreporter.write_line(line.format(**self._searched))

    def _on_audit_event(self, event, arguments):
        if event == "subprocess.Popen" and _called_by_the_product():
            _, command, _, environment = arguments
            given = dict(os.environ if environment is None else environment)
            self._output.append(("a child's environment", repr((command, given))))
        elif event == "os.rename" or (event == "open" and arguments[2] & os.O_CREAT):
            path = arguments[event == "os.rename"]
            if not (isinstance(path, int) or _called_by_the_product(if_unknown=True)):
                self._written_by_the_test.add(os.path.abspath(os.fsdecode(path)))

    def _files(self, folder):
        for path in folder.rglob("*"):
            ours = str(path) not in self._written_by_the_test and not path.is_symlink()
            with suppress(OSError):
                if ours and path.is_file() and not FILES_THAT_KEEP_SECRETS.fullmatch(path.name):
                    yield f"the file {path.relative_to(folder)}", path.read_bytes()


def _called_by_the_product(if_unknown=False):
    frame = sys._getframe()
    while frame := frame.f_back:
        file = frame.f_code.co_filename
        if file.startswith(PRODUCT):
            return True
        if file != __file__ and (file.startswith(TESTS) or Path(file).name.startswith("test_")):
            return False
    return if_unknown  # a thread that runs a library's function has neither


def _secrets(office, folder):
    chosen = [path.read_text() for path in folder.rglob("api-token")] if folder else []
    if office:
        accounts = getattr(office, "accounts", {}).values()
        chosen += [account.get(key) for account in accounts for key in SECRET_SETTINGS]
        chosen += [call.params.get("secret_token") for call in office.telegram.calls]
    return [*SANDBOX_SECRETS, *(re.escape(each.encode()) for each in set(chosen) if each)]


def _sent(office):
    for call in (*office.feishu.calls, *office.telegram.calls):
        if call.method not in CALLS_THAT_SIGN_IN:
            yield f"a call of {call.method}", repr(call.params)
    for group in getattr(office, "groups", {}).values():
        for post in group.posts:  # with the answers to taps, and the files
            yield "the chat", json.dumps(post.payload, default=repr)
            yield from (("a file in the chat", file.content) for file in post.files)


def _given_to_commands(office):
    """A keeper starts them, in a process of its own."""
    if hasattr(office, "app"):
        yield "a child's environment", repr(office.app._settings.child_environment)


def _leaks(secrets, output):
    patterns = list(map(re.compile, secrets))
    leaks = []
    for where, text in output:
        raw = text.encode(errors="replace") if isinstance(text, str) else text
        for found in filter(None, (pattern.search(raw) for pattern in patterns)):
            around = raw[max(0, found.start() - 60) : found.end() + 20].decode(errors="replace")
            leaks.append(f"A secret is in {where}: {around!r}")
    return leaks
