"""phasegate.json5."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError

from bot.errors import UserError
from bot.settings.channels import Channels
from bot.settings.fields import (
    UNSET_VARIABLE,
    FeishuUsers,
    LanguageName,
    TelegramUsers,
    ZoneName,
)
from bot.settings.json5 import expanded, read_document
from bot.settings.openclaw import OpenClawSettings
from bot.settings.staff import Staff
from handlers.model.plan import Schedule
from handlers.model.preferences import Mode, Preferences, Strategies
from handlers.model.roster import AgentId, normal_id
from handlers.model.task import Width
from handlers.model.team import ALWAYS_ASK, MAX_PARALLEL
from handlers.model.values import DISTINCT_KEYS, Flag, Items, Names, Ours, Written, explain, word


class ApproverEntry(Ours):
    feishu: FeishuUsers = ()
    telegram: TelegramUsers = ()
    agents: Names | None = None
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


class HttpSettings(Ours):
    host: str = "127.0.0.1"
    port: int = Field(0, ge=0, lt=2**16)


class FeishuGroups(Written):
    default_agent_for_group: dict[str, AgentId] = Field(default_factory=dict)


class Config(Staff, Ours):
    channels: Channels = Field(default_factory=Channels)
    feishu: FeishuGroups = Field(default_factory=FeishuGroups)
    approvers: Annotated[dict[str, ApproverEntry], DISTINCT_KEYS] = Field(default_factory=dict)
    tasks: Items = ()
    execution_mode: Mode | None = None
    user_preferences: DefaultPreferences = Field(default_factory=DefaultPreferences)
    other_replies: Annotated[str, word("hold", "skip")] | None = None
    always_ask: Names = ALWAYS_ASK
    language: LanguageName | None = None
    timezone: ZoneName | None = None
    max_parallel: Width = MAX_PARALLEL
    plans: str | None = None
    schedules: tuple[Schedule, ...] = ()
    sync: SyncSettings | None = None
    openclaw: OpenClawSettings | None = None
    http: HttpSettings = Field(default_factory=HttpSettings)


def read_config(path: Path, variables: Mapping[str, str]) -> Config:
    document = read_document(path, unique_keys=True)
    try:
        config = Config.model_validate(expanded(document, variables, path.parent))
    except ValidationError as error:
        _refuse_unset(path, error.errors()[0]["input"])
        raise UserError(f"{path}: {explain(error).replace('.accounts.default', '')}") from None
    peers = (binding.match.peer and binding.match.peer.id for binding in config.bindings)
    folders = (config.sync and config.sync.repo, config.openclaw and config.openclaw.config)
    _refuse_unset(path, [*config.tasks, config.plans, *folders, *peers])
    return config


def _refuse_unset(path: Path, value: Any) -> None:
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, str) and (unset := UNSET_VARIABLE.search(each)):
            raise UserError(f"{path}: {unset[0]} is not set. Set it in .env or the environment.")
