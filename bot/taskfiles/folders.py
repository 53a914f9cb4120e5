"""The `tasks` setting: where task files are found, and the bounds of what the bot touches."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

log = logging.getLogger(__name__)

TASK_FILE = "task-progress.json"
_PASSED_OVER = frozenset({".git", ".venv", "node_modules", "__pycache__", ".Trash", ".trash"})


class Folders:
    def __init__(
        self, entries: Iterable[os.PathLike[str]], plans: os.PathLike[str] | None = None
    ) -> None:
        self.plans = plans
        self._entries = [os.path.abspath(entry) for entry in entries]
        self._resolve()

    def _resolve(self) -> None:
        """Done again at each search: an entry may come later, and may turn out to be a link."""
        named = [path for path in self._entries if path.endswith(".json") or os.path.isfile(path)]
        self.files = [in_real_folder(path) for path in named]
        self.trees = [os.path.realpath(path) for path in self._entries if path not in named]
        self._bounds = tuple(
            os.path.join(folder, "") for folder in (*self.trees, *map(os.path.dirname, self.files))
        )
        # A plan may be a task file too, and only its copies run.
        plans = [os.path.join(os.path.realpath(self.plans), "")] if self.plans else []
        self._left_out = tuple(p for p in plans if not any(b.startswith(p) for b in self._bounds))

    def trees_above(self, folder: str) -> list[str]:
        inside = os.path.join(os.path.realpath(folder), "")
        return [tree for tree in self.trees if inside.startswith(os.path.join(tree, ""))]

    def hold(self, path: str) -> bool:
        """Whether a path is inside, once `..` and symlinks have had their say."""
        return os.path.join(os.path.realpath(path), "").startswith(self._bounds)

    def within(self, real_path: str) -> str | None:
        """The rest of a path, below the innermost of the folders that it is in."""
        rests = (
            real_path.removeprefix(bound) for bound in self._bounds if real_path.startswith(bound)
        )
        return min(rests, key=len, default=None)

    def expect(self, path: str) -> bool:
        """Whether a search would find a task file at this path."""
        if path in self.files:
            return True
        return (
            os.path.basename(path) == TASK_FILE
            and not path.startswith(self._left_out)
            and path == in_real_folder(path)
            and any(
                path.startswith(os.path.join(tree, ""))
                and _PASSED_OVER.isdisjoint(path[len(tree) :].split(os.sep))
                for tree in self.trees
            )
        )

    def search(self) -> list[str]:
        self._resolve()
        found = (p for tree in self.trees for p in under(tree) if not p.startswith(self._left_out))
        return [*filter(os.path.exists, self.files), *found]


def under(top: str) -> Iterator[str]:
    folders = [top]
    while folders:
        # A folder may go, or be closed to us, at any moment.
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.name == TASK_FILE and _is_text(entry.path):
                    yield entry.path
                elif entry.is_dir(follow_symlinks=False) and entry.name not in _PASSED_OVER:
                    folders.append(entry.path)


def in_real_folder(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _is_text(path: str) -> bool:
    readable = path.encode(errors="replace").decode()
    if readable != path:
        log.warning("%s is passed over: its path is not UTF-8. Rename the folder.", readable)
    return readable == path
