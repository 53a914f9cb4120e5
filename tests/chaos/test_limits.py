"""Past each limit in docs/limits.md there is a refusal, and under it the work grows in proportion.

Each case runs in a child that the kernel ends if it takes much memory or processor time.
"""

import cProfile
import json
import multiprocessing
import os
import pstats
import resource
from pathlib import Path

import psutil
import pytest

from bot.errors import UserError
from bot.ledger.ledger import Ledger
from bot.plans import Plans
from bot.settings.load import load_settings
from bot.taskfiles.documents import Unreadable
from bot.taskfiles.folders import Folders
from bot.taskfiles.reader import NotATask, read_checkpoint, read_task
from handlers.asks.choosing import choice_in
from handlers.chat import reading
from handlers.events import PlanTrouble
from handlers.lobster import lobster_arguments
from handlers.model.condition import Undecidable, holds
from handlers.model.plan import Wish, checked_values
from tests.chaos.form import sized
from tests.desk import CRITICAL, NOON, Desk, driven, task, team

MIB = 2**20
MORE_MEMORY, CPU_SECONDS = 512 * MIB, sized(20, 120)
TASK_FILE, CONFIG = "task-progress.json", "phasegate.json5"


def capped(work):
    """What `work` returns, or the words with which it is refused."""

    def child():
        room = psutil.Process().memory_info().vms + MORE_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        try:
            theirs.send(work())
        except (Unreadable, NotATask, UserError, Undecidable) as refusal:
            theirs.send(f"refused: {refusal}")

    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    try:
        process.join(10 * CPU_SECONDS)  # a read from a pipe uses no processor time
        assert process.exitcode == 0, "it crashed, hung, or was ended at a cap"
        return ours.recv()
    finally:
        process.kill()


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))


def seen(content=None, name=TASK_FILE):
    if content is not None:
        save(name, content)
    return read_task(os.path.abspath(name), Folders([Path.cwd()])).seen


def phases(content=None):
    return len(seen(content).task.phases)


def settings(content=None):
    if content is not None:
        save(CONFIG, content)
    loaded = load_settings({"PHASEGATE_HOME": "home"}, Path.cwd())
    if problem := next((account.problem for account in loaded.accounts), None):
        raise UserError(problem)
    return len(loaded.tasks)


def plan(content=None, **values):
    if content is not None:
        save("plans/a.json", content)
    read = Plans(Path("plans"), Folders([Path("runs")])).read(Wish("a", values), NOON)
    if isinstance(read, PlanTrouble):
        raise UserError(read.about)
    return len(read.task.phases)


def nested(depth):
    return "[" * depth + "]" * depth


def with_input(text):
    return f'{{"taskId": "t", "phases": {{"p": {{"input": {text}}}}}}}'


def padded(document, size):
    return json.dumps(document).ljust(size)


def joins(count):
    """As many dependencies, of 200 phases that wait for the same 250 and one more for the rest."""
    first = [f"p{n}" for n in range(1, 251)]
    waiting = [{"dependencies": first[: count - 250 * n]} for n in range(-(-count // 250))]
    return task(*[{}] * 250, *waiting, executionMode="parallel")


def includes(depth, each):
    for n in range(depth):
        save(f"{n}.json5", {"$include": [f"{n + 1}.json5"] * each})
    save(f"{depth}.json5", {"tasks": ["a"]})
    return settings({"$include": "1.json5"})


def safe_paths(count):
    save("task-preferences.json", {"confirmations": {"a": {"safePaths": ["a"] * count}}})
    return phases(task({}))


def values(count, length):
    try:
        return len(checked_values({f"v{n}": "x" * length for n in range(count)}))
    except ValueError as error:
        raise UserError(error) from None


# The limit, what is done with an input of a given size, and the words for one more.
LIMITS = {
    "task file": (8 * MIB, lambda n: phases(padded(task({}), n)), "larger than 8 MiB"),
    "config": (8 * MIB, lambda n: settings(padded({"tasks": "a"}, n)), "larger than 8 MiB"),
    "nesting": (64, lambda n: phases(with_input(nested(n - 3))), "nested more than 64"),
    "nesting in the config": (
        32,
        lambda n: settings(f"{{tasks: 'a', session: {{a: {nested(n - 2)}}}}}"),
        "nested more than 32",
    ),
    "phases": (5000, lambda n: phases(task(*[{}] * n)), "more than 5000 phases"),
    "Phases": (
        5000,
        lambda n: phases({"taskId": "t", "Phases": dict.fromkeys(range(n), {})}),  # noqa: RUF024
        "more than 5000 phases",
    ),
    "dependencies": (50_000, lambda n: phases(joins(n)), "more than 50000 dependencies"),
    "branches": (
        100,
        lambda n: phases(task({"branches": [{"nextPhase": "p2"}] * n}, {})),
        "more than 100 branches",
    ),
    "taskId": (500, lambda n: phases(task({}, taskId="t" * n)), "taskId: write at most 500"),
    "agentId": (500, lambda n: phases(task({"agentId": "a" * n})), "agentId: write at most 500"),
    "key": (500, lambda n: phases(task() | {"phases": {"k" * n: {}}}), "write at most 500"),
    "path": (4096, lambda n: phases(task({}, cacheDir="/" * n)), "cacheDir: write at most 4096"),
    "maxParallel": (64, lambda n: phases(driven({}, maxParallel=n)), "equal to 64"),
    "safePaths": (1000, safe_paths, "at most 1000 items"),
    "condition": (500, lambda n: holds("true".ljust(n), {}), "longer than 500"),
    "depth of includes": (10, lambda n: includes(n, 1), "nested too deeply"),
    "includes": (200, lambda n: includes(2, n - 1), "more than 200 files"),
    "values": (50, lambda n: values(n, 1), "more than 50 values"),
    "length of a value": (4000, lambda n: values(1, n), "at most 4000 characters"),
}


@pytest.mark.parametrize(("limit", "work", "words"), LIMITS.values(), ids=LIMITS)
def test_a_limit_is_reached_and_not_passed(limit, work, words):
    assert capped(lambda: work(limit)) >= 1
    assert words in capped(lambda: work(limit + 1))


def test_a_longer_message_decides_nothing():
    assert reading.read("跳过，".ljust(4096, "因")).comment
    assert reading.read("跳过，".ljust(4097, "因")) is None


def far_branches():
    return driven(
        *({"branches": [{"nextPhase": f"p{n + 2500}"}]} for n in range(1, 2501)), *[{}] * 2500
    )


def large_includes():
    save("a.json5", padded({}, 5 * MIB))
    return settings({"$include": ["a.json5"] * 100})


# Small or lawful files that would take gigabytes or hours.
BOMBS = {
    "brackets": (lambda: phases("[" * (8 * MIB)), "nested more than 64"),
    "brackets in the config": (lambda: settings("[" * (8 * MIB)), "nested more than 32"),
    "indents": (lambda: phases(with_input("[" * 60 + "0," * MIB + "0" + "]" * 60)), "with indents"),
    "a long number": (lambda: phases(with_input("1" * MIB)), "4300 digits"),
    "a long duration": (lambda: phases(task({"timeout": "1" * MIB + "x"})), "write a number"),
    "a long time of day": (
        lambda: phases(task(userPreferences={"nightModeEnd": "1" + " " * MIB + "x"})),
        "write a time of day",
    ),
    "a long path": (lambda: phases(task({}, checkpointsDir="a/" * MIB)), "at most 4096"),
    "a long cycle": (
        lambda: phases(task({"dependencies": ["p5000"]}, *[{}] * 4999)),
        "wait for each other",
    ),
    "branches that reach far": (lambda: phases(far_branches()), "more than 50000 dependencies"),
    "includes that multiply": (lambda: includes(10, 20), "more than 200 files"),
    "large includes": (large_includes, "with what it includes, it is larger than 8 MiB"),
    "a value in many places": (
        lambda: plan(task({"task": "{{a}}" * 500_000}), a="x" * 4000),
        "with its values put in, it is larger than 8 MiB",
    ),
}


@pytest.mark.parametrize(("work", "words"), BOMBS.values(), ids=BOMBS)
def test_what_would_swell_is_refused_first(work, words):
    assert words in capped(work)


READERS = {
    TASK_FILE: phases,
    "task-preferences.json": lambda: phases(task({})),
    "checkpoint.json": lambda: read_checkpoint("checkpoint.json"),
    "plans/a.json": plan,
    "plans/a.lobster": plan,
    CONFIG: settings,
    "openclaw.json": lambda: settings({"openclaw": {"config": "openclaw.json"}}),
    "token": lambda: settings({"channels": {"telegram": {"tokenFile": "token"}}}),
}


def sparse(path):
    with open(path, "wb") as file:
        file.truncate(2**32)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    ("make", "words"),
    [
        pytest.param(os.mkfifo, "not a regular file", id="pipe"),
        pytest.param(lambda path: os.symlink("/dev/zero", path), "not a regular file", id="device"),
        pytest.param(sparse, "larger than 8 MiB", id="4 GiB"),
    ],
)
def test_what_never_ends_is_not_read(name, make, words):
    os.mkdir("plans")
    make(name)
    if name == "task-preferences.json" and os.path.islink(name):
        words = "leads out of the task folders"
    assert ("unreadable" if name == "token" else words) in capped(READERS[name])


def looks(*documents):
    """From the disk to the cards, and once more with nothing new. Gives the open requests."""
    ledger, staff = Ledger(), team()
    for number, document in enumerate(documents):
        for _ in range(2):
            ledger.apply(staff, seen(document, f"{number}/{TASK_FILE}"), NOON)
    return len(ledger.open_requests())


def after(*numbers):
    return {"dependencies": [f"p{n}" for n in numbers if n > 0]}


DONE = {"status": "completed"}
# The largest size that is tried, what is done, and how many requests it opens.
SHAPES = {
    "phases in a row": (5000, lambda n: looks(task(*[DONE] * (n - 1), CRITICAL)) == 1),
    "a ladder of dependencies": (
        5000,
        lambda n: looks(task(*(DONE | after(k - 1, k - 2) for k in range(1, n)), CRITICAL)) == 1,
    ),
    "one join of all": (
        5000,
        lambda n: looks(task(*[DONE] * (n - 1), CRITICAL | after(*range(n)))) == 1,
    ),
    "task files": (1000, lambda n: looks(*[task(CRITICAL)] * n) == n),
    "open requests": (
        10_000,
        lambda n: looks(*[task(*[CRITICAL] * 10, executionMode="parallel")] * (n // 10)) == n,
    ),
    "approvers": (
        5000,
        lambda n: settings({"approvers": {k: {"telegram": k} for k in range(n)}}) == 0,
    ),
}


def calls_made(work, size):
    """Unlike seconds, these are the same on a busy machine."""
    with cProfile.Profile() as profile:
        assert work(size)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(("most", "work"), SHAPES.values(), ids=SHAPES)
def test_twice_the_input_is_twice_the_work(most, work, record_property):
    size = sized(60, most)

    def growth():
        assert work(10)  # what is built at first use does not count
        return calls_made(work, size) / calls_made(work, size // 2)

    factor = capped(growth)
    assert factor < 2.2
    record_property(f"calls at {size}, against half of that", round(factor, 2))


def test_no_pattern_is_slow_on_a_long_text(record_property):
    """A pattern that is quadratic would need minutes for one of these."""
    question = Desk(task(CRITICAL)).ledger.open_requests()[0].brief
    readers = [
        *(reading.is_a_question, reading.span_in, lambda text: choice_in(question, text)),
        lambda text: reading.has_second_thoughts(text, alone=True),
        lambda text: lobster_arguments(text, {"a": "b"}),
    ]
    starts = ("", "确认", "跳过 ", "/approve ", "later ", "a=", "1")
    runs = (
        " ",
        "\n",
        "1",
        "?",
        "?a",
        "吗!",
        "a ",
        "确认",
        "确认 ",
        "好",
        "，",
        "K7",
        "a=",
        "${ ",
        "'",
    )

    def work():
        for run in runs:
            for start in starts:
                message = (start + run * 4096)[:4095] + "\\"
                reading.read(message), reading.read_values(message)
            for read in readers:
                read(run * sized(50_000, MIB) + "x")
        return len(runs) * (2 * len(starts) + len(readers))

    record_property("long texts read", capped(work))
