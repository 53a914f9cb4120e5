import json

import pytest

from bot.taskfiles.documents import Unreadable
from bot.taskfiles.folders import Folders
from bot.taskfiles.reader import read_task
from bot.taskfiles.writer import write_edits
from bot.textfile import MAX_BYTES
from handlers.steps import Edit
from tests.desk import task
from tests.office import case


@pytest.fixture
def path(tmp_path):
    return tmp_path / "task-progress.json"


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return read_task(str(path), Folders([path.parent]))


def test_a_file_as_people_save_it_reads_like_a_clean_one(path):
    clean = json.dumps(case("gate-next"), indent=2, ensure_ascii=False)
    saved = clean.replace("\n", "\r\n").replace("3600000", '"3600000"').replace("true", '"True"')
    saved = saved.replace('"pending"', '"Pending"').replace('"ask"', '"ASK"')
    assert read(path, saved.encode("utf-8-sig")).seen.task == read(path, clean.encode()).seen.task


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1"),
        (b'{"taskId": "t",\n "phases": {},}', "line 2"),
        ('{"taskId": "任务"}'.encode("gbk"), "save it as UTF-8"),
        (b'{"critical": true, "critical": false}', '"critical" is in one object twice'),
        (b'{"n": 1e999}', "too large"),
        (b'{"currentPhase": NaN}', "NaN is too large, or no number"),
        pytest.param(b"[" * 100_000, "nested more than", id="deep"),
        pytest.param(b" " * (MAX_BYTES + 1), "larger than 8 MiB", id="large"),
        pytest.param(task(*[{}] * 5001), "more than 5000 phases", id="long"),
        (task({"critical": "maybe"}), "phases.p1.critical: write true or false"),
        (task({"critical": False, "Critical": True}), "given twice"),
        (task({"critical": False, "isCritical": True}), '"critical" is given twice'),
        (task({"status": "nearly"}), 'phases.p1.status: "nearly" is not one of'),
        (task({}, userPreferences={"fallbackTimeout": 2}), "write milliseconds"),
        (task({"dependencies": ["p9"]}), 'there is no phase "p9"'),
        (task({"dependencies": ["p2"]}, {}), "p1 → p2 → p1"),
    ],
)
def test_what_cannot_be_read_is_named(path, content, message):
    with pytest.raises(Unreadable, match=message):
        read(path, content)


def test_a_write_gives_way_to_a_rival_that_came_first(path):
    reading = read(path, task({}))
    path.write_text("theirs")
    write_edits(reading, [Edit(("status",), "completed")])
    assert [file.read_text() for file in path.parent.iterdir()] == ["theirs"]


def test_a_write_keeps_the_authors_spelling_of_a_key(path):
    reading = read(path, {"taskId": "t", "Phases": {"p": {"Status": "pending"}}})
    write_edits(reading, [Edit(("phases", "p", "status"), "skipped")])
    assert json.loads(path.read_text())["Phases"] == {"p": {"Status": "skipped"}}
