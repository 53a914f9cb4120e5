import json
import logging

import pytest

from bot.logs import allow_repeats, holds_a_secret, keep_secret, start_logging

log = logging.getLogger("a.library")


@pytest.fixture(autouse=True)
def own_log(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    allow_repeats()


@pytest.mark.parametrize("as_json", [False, True])
def test_no_secret_no_escape_and_no_repeat_reaches_the_log(capsys, as_json):
    keep_secret(["123:hunter2"])
    start_logging(as_json=as_json)
    for _ in range(3):
        error = OSError("POST /bot123%3Ahunter2/getMe")
        log.error("123:hunter2 \x1b[2J failed", exc_info=error)
    logged = capsys.readouterr().err
    assert (logged.count("failed"), logged.count("[secret]")) == (1, 2)
    assert "hunter2" not in logged
    assert "\x1b" not in logged


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("quoted", [str, repr, json.dumps])
def test_escaping_does_not_disguise_a_secret(capsys, as_json, quoted):
    keep_secret([secret := 'hunter2"\\密码'])
    start_logging(as_json=as_json)
    log.error("sent %s", quoted(secret), exc_info=ValueError(quoted(secret)))
    logged = capsys.readouterr().err
    assert ("hunter2" in logged, logged.count("[secret]")) == (False, 2)


def test_a_json_record_is_one_line_whatever_it_holds(capsys):
    keep_secret(["level"])
    start_logging(as_json=True)
    log.warning("two\nlines\u2028确认", exc_info=OSError("gone"))
    [line] = map(json.loads, capsys.readouterr().err.splitlines())
    assert line.pop("time").endswith("+00:00")
    assert line == {
        "level": "warning",
        "logger": "a.library",
        "message": "two\nlines\u2028确认",
        "traceback": "OSError: gone",
    }


def test_a_secret_is_found_across_the_blocks_of_a_large_file(tmp_path):
    keep_secret(["a-secret-at-the-seam"])
    (tmp_path / "with").write_bytes(b"x" * (2**20 - 5) + b"a-secret-at-the-seam")
    (tmp_path / "without").write_bytes(b"x" * 2**21)
    assert [holds_a_secret(str(tmp_path / name)) for name in ("with", "without")] == [True, False]
