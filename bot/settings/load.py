"""The environment and the config file, joined into one set of settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from bot.errors import UserError
from bot.settings.accounts import Account, FeishuAccount, TelegramAccount
from bot.settings.config import Config, read_config
from bot.settings.environment import Environment, Variables
from cards.wording import Language, Voice
from handlers.model.roster import Binding, TaskDefaults, normal_id
from handlers.model.task import Preferences
from handlers.model.team import Approver, Team
from handlers.routing import Router

CONFIG_FILE = "phasegate.json5"


@dataclass(frozen=True)
class Settings:
    team: Team
    accounts: list[tuple[str, Account]]  # each with its id
    tasks: list[Path]
    home: Path
    source: str  # where to look for a mistake
    warnings: list[str]


def load_settings(process_environment: Mapping[str, str], folder: Path) -> Settings:
    """Lists in both places add up. For language and time zone, a variable wins over the file."""
    variables = Variables(process_environment, folder)
    env = variables.read()
    file = _config_file(env, folder, variables.home)
    config = read_config(file, variables.values) if file else Config()
    accounts = [*_feishu_accounts(config, env), *_telegram_accounts(config, env)]
    accounts = [(name, account) for name, account in accounts if account.enabled]
    bindings = (*_group_bindings(config, accounts), *config.bindings)
    _check_agents(file, config, bindings)

    zone = env.phasegate_timezone or config.timezone
    language = env.phasegate_language or config.language or _system_language(variables.values)
    preferences = config.user_preferences.over(Preferences(otherReplies=config.other_replies))
    team = Team(
        Voice(language, ZoneInfo(zone) if zone else get_localzone()),
        Router(config.agents, bindings, config.session),
        {(account.channel, name): account.chats for name, account in accounts},
        _approvers(config, env),
        TaskDefaults.model_construct(
            execution_mode=config.execution_mode, user_preferences=preferences
        ),
        frozenset(kind.lower() for kind in config.always_ask),
    )
    tasks = [folder / Path(entry).expanduser() for entry in env.phasegate_tasks]
    tasks += [(file or folder).parent / Path(entry).expanduser() for entry in config.tasks]
    idle = [f"{file}: {key} has no effect in this version" for key in config.without_effect]
    source = str(file or ".env or the environment")
    return Settings(team, accounts, tasks, variables.home, source, variables.misspelt() + idle)


def _config_file(env: Environment, folder: Path, home: Path) -> Path | None:
    if env.phasegate_config:
        return folder / Path(env.phasegate_config).expanduser()
    return next(
        (place / CONFIG_FILE for place in (folder, home) if (place / CONFIG_FILE).exists()), None
    )


def _feishu_accounts(config: Config, env: Environment) -> list[tuple[str, Account]]:
    written = config.channels.feishu.accounts if config.channels.feishu else {}
    credentials = {"app_id": env.feishu_app_id, "app_secret": env.feishu_app_secret}
    options = {"base_url": env.feishu_domain}
    return _with_variables({**written}, FeishuAccount(), credentials, options, env.feishu_chats)


def _telegram_accounts(config: Config, env: Environment) -> list[tuple[str, Account]]:
    written = config.channels.telegram.accounts if config.channels.telegram else {}
    credentials = {"bot_token": env.telegram_bot_token}
    options = {"api_root": env.telegram_api_root, "proxy": env.telegram_proxy}
    return _with_variables({**written}, TelegramAccount(), credentials, options, env.telegram_chats)


def _with_variables(
    accounts: dict[str, Account],
    blank: Account,
    credentials: Mapping[str, object],
    options: Mapping[str, object],
    chats: tuple[str, ...],
) -> list[tuple[str, Account]]:
    """Variables fill in what an account leaves out. Credentials and chats are the default one's."""
    if not accounts and any(credentials.values()):
        accounts["default"] = blank
    first = "default" if "default" in accounts else next(iter(accounts), None)
    for name, account in accounts.items():
        given = {**credentials, **options} if name == first else options
        update = {k: v for k, v in given.items() if v and k not in account.model_fields_set}
        if name == first:
            update["chats"] = tuple(dict.fromkeys((*account.chats, *chats)))
        accounts[name] = account.model_copy(update=update)
    return list(accounts.items())


def _group_bindings(config: Config, accounts: list[tuple[str, Account]]) -> Iterator[Binding]:
    """Two shorthands for a peer binding. As in OpenClaw, they beat the listed bindings."""

    def binding(agent: str, channel: str, account: str, peer: str) -> Binding:
        match = {"channel": channel, "accountId": account, "peer": {"kind": "group", "id": peer}}
        return Binding.model_validate({"agentId": agent, "match": match})

    nested = config.channels.feishu.default_agent_for_group if config.channels.feishu else {}
    for chat, agent in (config.feishu.default_agent_for_group | nested).items():
        yield binding(agent, "feishu", "*", chat)
    for name, account in accounts:
        for chat, group in account.groups.items() if isinstance(account, TelegramAccount) else ():
            for topic, entry in group.topics.items():
                if entry.agent_id:
                    yield binding(entry.agent_id, "telegram", name, f"{chat}:topic:{topic}")


def _check_agents(file: Path | None, config: Config, bindings: tuple[Binding, ...]) -> None:
    listed = config.agents.by_id
    uses = [("bindings", binding.agent_id) for binding in bindings]
    for name, entry in config.approvers.items():
        if name.lower() == "auto" or not (entry.feishu or entry.telegram):
            raise UserError(
                f'{file}: approvers.{name}: give a feishu or telegram id, and any name but "auto"'
            )
        uses += [(f"approvers.{name}.agents", normal_id(agent)) for agent in entry.agents or ()]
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
            None if entry.agents is None else frozenset(map(normal_id, entry.agents)),
            entry.backup,
        )
        for name, entry in config.approvers.items()
    ]
    known = {identity for approver in named for identity in approver.ids}
    listed = [("feishu", user) for user in env.feishu_approvers]
    listed += [("telegram", user) for user in env.telegram_approvers]
    return (*named, *(Approver(each[1], (each,)) for each in listed if each not in known))


def _system_language(variables: Mapping[str, str]) -> Language:
    """Chinese, unless the system names another language."""
    locale = next((variables[n] for n in ("LC_ALL", "LC_MESSAGES", "LANG") if n in variables), "C")
    return "zh" if locale.partition(".")[0].partition("_")[0] in ("zh", "C", "POSIX") else "en"
