"""Pushing a completed task's results to a bare repository."""

import subprocess

import pytest

from tests.desk import driven
from tests.office import crew

WORK = "mkdir -p $OUT; echo done > $OUT/report; echo A=1 > $OUT/.env.bak; echo x > scratch"
OUT = "workspace/output"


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


async def complete(office, channel="telegram", repo="tasks", work=WORK):
    sync = {"repo": repo, "paths": [f"a/{OUT}", "never-made"]}
    office.configure(channel, agents=crew(main=work), sync=sync)
    await office.start(OUT=OUT, MODEL_KEY="sk-live-0123456789")
    await office.drive(driven({}, taskName="-m $(x)"))
    assert office.file["status"] == "completed"


async def test_only_the_listed_paths_are_pushed(office, git):
    (office.tasks / "staged").touch()
    git("add", "staged")
    await complete(office)
    pushed = git("log", "--name-only", "--format=%s", at="remote.git")
    assert pushed == f"Task complete: -m $(x)\n\na/{OUT}/report\n"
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


async def test_new_changed_and_deleted_files_all_go_but_not_one_with_a_secret(office, git):
    (folder := office.tasks / "a" / OUT).mkdir(parents=True)
    for name in ("report", "old", "removed"):
        (folder / name).write_text(name)
    git("add", ".")
    git("commit", "-m", "Before")
    git("rm", f"a/{OUT}/removed")
    await complete(office, work=f"{WORK}; rm $OUT/old; cd $OUT; env > 新; echo > 图*")
    pushed = git(
        "-c", "core.quotePath=false", "ls-tree", "--name-only", f"work:a/{OUT}", at="remote.git"
    )
    assert pushed.split() == ["report", "图*"]
    assert "新: left out; it holds a secret" in office.groups["telegram"].cards[0].text


async def test_results_that_git_ignores_are_not_taken_for_pushed(office, git):
    (office.tasks / ".gitignore").write_text("output\n")
    git("commit", "--allow-empty", "-m", "Before")
    await complete(office)
    assert "git sees no file there" in office.groups["telegram"].cards[0].text


async def test_a_branch_is_never_pushed_onto_another(office, git):
    git("commit", "--allow-empty", "-m", "Before")
    git("push", "origin", "work")
    git("checkout", "-b", "draft", "--track", "origin/work")
    await complete(office)
    assert git("rev-list", "--count", "work", at="remote.git") == "1\n"
    assert office.groups["telegram"].said("推送失败")
