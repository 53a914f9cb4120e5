import logging

from bot.logs import keep_secret, start_logging


def test_no_secret_no_escape_and_no_repeat_reaches_the_log(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    keep_secret(["123:hunter2"])
    start_logging()
    for _ in range(3):
        error = OSError("POST /bot123%3Ahunter2/getMe")
        logging.getLogger("a.library").error("123:hunter2 \x1b[2J failed", exc_info=error)
    logged = capsys.readouterr().err
    assert (logged.count("failed"), logged.count("[secret]")) == (1, 2)
    assert "hunter2" not in logged
    assert "\x1b" not in logged
