"""Pushing a completed task's results to a bare repository."""

import subprocess

import pytest

from tests.desk import driven
from tests.office import crew

WORK = "mkdir -p out; echo done > out/report; echo A=1 > out/.env; echo x > scratch"


@pytest.fixture
def git(office):
    def git(*arguments, at="tasks"):
        author = ("-c", "user.name=Amy", "-c", "user.email=amy@example.com")
        command = ("git", "-C", office.folder / at, *author, *arguments)
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    git("init", "--bare", "--initial-branch=work", "remote.git", at=".")
    git("init", "--initial-branch=work")
    git("remote", "add", "origin", "../remote.git")
    return git


async def complete(office, channel="telegram", repo="tasks"):
    sync = {"repo": repo, "paths": ["a/out", "never-made"]}
    await office.open(channel, agents=crew(main=WORK), sync=sync)
    await office.drive(driven({}, taskName="-m $(x)"))
    assert office.file["status"] == "completed"


async def test_only_the_listed_paths_are_pushed(office, git):
    (office.tasks / "staged").touch()
    git("add", "staged")
    await complete(office)
    pushed = git("log", "--name-only", "--format=%s", at="remote.git")
    assert pushed == "Task complete: -m $(x)\n\na/out/report\n"
    assert git("diff", "--cached", "--name-only") == "staged\n"


@pytest.mark.parametrize("channel", ["feishu", "telegram"])
async def test_a_failed_push_gives_gits_reason_and_can_be_retried(office, git, channel):
    hook = office.folder / "remote.git/hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho over quota at https://amy:hunter2@example.com; exit 1")
    hook.chmod(0o755)
    await complete(office, channel)
    group = office.groups[channel]
    [card] = group.cards
    assert ("over quota" in card.text, "hunter2" in card.text) == (True, False)
    hook.unlink()
    await group.tap(card, "重试")
    assert (git("rev-list", "--count", "work", at="remote.git"), group.cards) == ("1\n", [])
    assert group.said("已推送")


async def test_a_folder_that_is_no_repository_does_not_push_the_one_around_it(office, git):
    await complete(office, repo="tasks/a")
    assert "not a git repository" in office.groups["telegram"].cards[0].text
