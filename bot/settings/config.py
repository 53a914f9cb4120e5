"""phasegate.json5."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import pyjson5
from pydantic import AfterValidator, Field, ValidationError

from bot.errors import UserError
from bot.settings.accounts import UNSET_VARIABLE, Channels, FeishuUsers, TelegramUsers
from cards.wording import Language
from handlers.model.plan import Schedule
from handlers.model.preferences import Mode, Preferences, Strategies
from handlers.model.roster import AgentId, Binding, Roster, Session, Tools, normal_id
from handlers.model.task import Width
from handlers.model.team import ALWAYS_ASK, MAX_PARALLEL
from handlers.model.values import Flag, Items, Ours, Written, explain, word

_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("write an IANA time zone, such as Asia/Shanghai") from None


LanguageName = Annotated[Language, word("zh", "en", zhcn="zh", enus="en")]
ZoneName = Annotated[str, AfterValidator(_zone)]


class ApproverEntry(Ours):
    feishu: FeishuUsers = ()
    telegram: TelegramUsers = ()
    agents: Items | None = None
    backup: Flag = False

    @property
    def covered(self) -> frozenset[str] | None:
        everyone = self.agents is None or "*" in self.agents
        return None if everyone else frozenset(map(normal_id, self.agents or ()))


class DefaultStrategies(Strategies, Ours):
    pass


class DefaultPreferences(Preferences, Ours):
    fallback_strategies: DefaultStrategies | None = None


class SyncSettings(Ours):
    repo: str
    paths: Items = Field(min_length=1)


class FeishuGroups(Written):
    default_agent_for_group: dict[str, AgentId] = Field(default_factory=dict)


class Config(Ours):
    channels: Channels = Field(default_factory=Channels)
    agents: Roster = Field(default_factory=Roster)
    bindings: tuple[Binding, ...] = ()
    session: Session = Field(default_factory=Session)
    feishu: FeishuGroups = Field(default_factory=FeishuGroups)
    approvers: dict[str, ApproverEntry] = Field(default_factory=dict)
    tasks: Items = ()
    execution_mode: Mode | None = None
    user_preferences: DefaultPreferences = Field(default_factory=DefaultPreferences)
    other_replies: Annotated[str, word("hold", "skip")] | None = None
    always_ask: Items = ALWAYS_ASK
    language: LanguageName | None = None
    timezone: ZoneName | None = None
    tools: Tools = Field(default_factory=Tools)
    max_parallel: Width = MAX_PARALLEL
    plans: str | None = None
    schedules: tuple[Schedule, ...] = ()
    sync: SyncSettings | None = None
    openclaw: Any = None
    http: Any = None

    @property
    def without_effect(self) -> list[str]:
        """The keys that are set, and that this version accepts but does not act on."""
        return [key for key in ("openclaw", "http") if getattr(self, key)]


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise UserError(f"{path}: it is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def read_config(path: Path, variables: Mapping[str, str]) -> Config:
    text = read_text(path)
    try:
        config = Config.model_validate(_expand(pyjson5.loads(text), variables))
    except pyjson5.Json5DecoderException as error:
        # Only `message`: the rest of the error holds all that was parsed, secrets too.
        near = re.search(r" near (\d+)", str(error.message))
        line = f"line {text.count(chr(10), 0, int(near[1])) + 1}: " if near else ""
        raise UserError(
            f"{path}: {line}this is not valid JSON5. Check the commas, quotes and brackets there "
            "and on the line before."
        ) from None
    except ValidationError as error:
        _refuse_unset(path, error.errors()[0]["input"])
        raise UserError(f"{path}: {explain(error).replace('.accounts.default', '')}") from None
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
    peers = (binding.match.peer and binding.match.peer.id for binding in config.bindings)
    _refuse_unset(path, [*config.tasks, config.plans, config.sync and config.sync.repo, *peers])
    return config


def _refuse_unset(path: Path, value: Any) -> None:
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, str) and (unset := UNSET_VARIABLE.search(each)):
            raise UserError(f"{path}: {unset[0]} is not set. Set it in .env or the environment.")


def _expand(value: Any, variables: Mapping[str, str]) -> Any:
    """Put in each ${NAME}. One that is not set stays, and is an error only if we use its key."""
    if isinstance(value, dict):
        if "$include" in value:
            raise ValueError("$include is not followed. Paste that file's content in its place.")
        if value.get("source") == "env" and isinstance(value.get("id"), str):
            return variables.get(value["id"], f"${{{value['id']}}}")
        return {key: _expand(each, variables) for key, each in value.items()}
    if isinstance(value, list):
        return [_expand(each, variables) for each in value]
    if isinstance(value, str):
        return _VARIABLE.sub(lambda v: v[0][1:] if v[1] else variables.get(v[2], v[0]), value)
    return value
