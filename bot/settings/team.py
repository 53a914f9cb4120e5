"""The settings that the rules see: who there is, where they sit, and how they are spoken to."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from bot.errors import UserError
from bot.settings.accounts import Account, TelegramAccount
from bot.settings.config import Config
from bot.settings.environment import Environment
from bot.settings.staff import Staff
from cards.wording import Language, Voice
from handlers.model.preferences import Preferences
from handlers.model.roster import Binding, TaskDefaults
from handlers.model.team import Approver, Team
from handlers.routing import Router


def voice_of(config: Config, env: Environment, variables: Mapping[str, str]) -> Voice:
    """A variable wins over the file, and both over the system."""
    zone = env.phasegate_timezone or config.timezone
    language = env.phasegate_language or config.language or _system_language(variables)
    return Voice(language, ZoneInfo(zone) if zone else _system_zone())


def team_of(
    file: Path | None,
    config: Config,
    env: Environment,
    accounts: list[Account],
    staff: Staff,
    voice: Voice,
) -> Team:
    shorthands = tuple(_group_bindings(config, accounts))
    _check_agents(file, config, staff, (*shorthands, *config.bindings))
    preferences = config.user_preferences.over(Preferences(otherReplies=config.other_replies))
    return Team(
        voice,
        Router(staff.agents, (*shorthands, *staff.bindings), staff.session),
        {(account.channel, account.account_id): account.chats for account in accounts},
        _approvers(config, env),
        TaskDefaults.model_construct(
            execution_mode=config.execution_mode, user_preferences=preferences
        ),
        frozenset(kind.lower() for kind in config.always_ask),
        staff.tools.agent_to_agent,
        config.max_parallel,
        config.schedules,
        syncs=config.sync is not None,
        has_gateway=config.openclaw is not None,
        guests={(a.bot, private): a.guests(private) for a in accounts for private in (True, False)},
    )


def _group_bindings(config: Config, accounts: list[Account]) -> Iterator[Binding]:
    """Two shorthands for a peer binding. As in OpenClaw, they beat the listed bindings."""

    def binding(agent: str, channel: str, account: str, peer: str) -> Binding:
        match = {"channel": channel, "accountId": account, "peer": {"kind": "group", "id": peer}}
        return Binding.model_validate({"agentId": agent, "match": match})

    nested = config.channels.feishu.default_agent_for_group if config.channels.feishu else {}
    for chat, agent in (config.feishu.default_agent_for_group | nested).items():
        yield binding(agent, "feishu", "*", chat)
    for account in accounts:
        for chat, group in account.groups.items() if isinstance(account, TelegramAccount) else ():
            for topic, entry in group.topics.items():
                if entry.agent_id and topic.isdigit():
                    yield binding(
                        entry.agent_id, "telegram", account.account_id, f"{chat}:topic:{topic}"
                    )


def _check_agents(
    file: Path | None, config: Config, staff: Staff, bindings: tuple[Binding, ...]
) -> None:
    listed = staff.agents.by_id
    uses = [("bindings", binding.agent_id) for binding in bindings]
    for name, entry in config.approvers.items():
        if name.lower() == "auto" or not (entry.feishu or entry.telegram):
            raise UserError(
                f'{file}: approvers.{name}: give a feishu or telegram id, and any name but "auto"'
            )
        uses += [(f"approvers.{name}.agents", agent) for agent in entry.covered or ()]
    for key, agent in uses:
        if listed and agent not in (*listed, "main"):
            raise UserError(
                f'{file}: {key}: there is no agent "{agent}". '
                f"Add it to agents, or use one of {', '.join(listed)}."
            )


def _approvers(config: Config, env: Environment) -> tuple[Approver, ...]:
    named = [
        Approver(
            name,
            (*(("feishu", i) for i in entry.feishu), *(("telegram", i) for i in entry.telegram)),
            name,
            entry.covered,
            entry.backup,
        )
        for name, entry in config.approvers.items()
    ]
    known = {identity for approver in named for identity in approver.ids}
    listed = [("feishu", user) for user in env.feishu_approvers]
    listed += [("telegram", user) for user in env.telegram_approvers]
    return (*named, *(Approver(each[1], (each,)) for each in listed if each not in known))


def _system_zone() -> tzinfo:
    try:
        return get_localzone()
    except KeyError, ValueError:  # TZ=CST-8 is valid, and has no name
        return timezone(datetime.now().astimezone().utcoffset() or timedelta())


def _system_language(variables: Mapping[str, str]) -> Language:
    """Chinese, unless the system names another language."""
    locale = next((variables[n] for n in ("LC_ALL", "LC_MESSAGES", "LANG") if n in variables), "C")
    return "zh" if locale.partition(".")[0].partition("_")[0] in ("zh", "C", "POSIX") else "en"
