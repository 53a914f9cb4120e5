"""The examples in the docs are real."""

import re
import textwrap
from pathlib import Path

import pytest

from bot.settings.load import load_settings
from handlers.model.task import Task

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])


def blocks(language):
    found = (re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL) for page in PAGES)
    return [textwrap.dedent(block) for page in found for block in page]


def test_the_task_files_are_valid():
    tasks = [block for block in blocks("json") if '"taskId"' in block]
    assert len(tasks) >= 3
    assert all(Task.model_validate_json(task).phases for task in tasks)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("phasegate.json5", block) for block in blocks("json5")),
        *((".env", block) for block in blocks("sh") if "_APPROVERS=" in block),
    ],
)
def test_the_settings_load(tmp_path, monkeypatch, name, text):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".openclaw").mkdir()
    (tmp_path / ".openclaw/openclaw.json").write_text("{}")
    (tmp_path / name).write_text(text)
    settings = load_settings({"PHASEGATE_HOME": "home"}, tmp_path)
    assert (bool(settings.team.seats), settings.warnings) == (True, [])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = (page.parent / file if file else page).read_text(errors="replace").lower()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in target
