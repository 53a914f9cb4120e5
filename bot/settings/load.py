"""The environment and the config file, joined into one set of settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone, tzinfo
from os.path import expanduser
from pathlib import Path
from typing import cast
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from bot.errors import UserError
from bot.settings.accounts import Account, FeishuAccount, TelegramAccount
from bot.settings.children import child_environment, located, others_secrets
from bot.settings.config import Config, HttpSettings, read_config
from bot.settings.environment import Environment, read_environment, slips
from bot.settings.json5 import texts_in
from bot.settings.openclaw import (
    GatewayAddress,
    Install,
    Staff,
    find_install,
    gateway_address,
    joined,
)
from bot.settings.variables import Variables
from bot.taskfiles.folders import Folders
from cards.wording import Language, Voice
from handlers.model.preferences import Preferences
from handlers.model.roster import Binding, TaskDefaults
from handlers.model.team import Approver, Team
from handlers.routing import Router

CONFIG_FILE = "phasegate.json5"


@dataclass(frozen=True)
class Settings:
    team: Team
    accounts: list[Account]
    tasks: list[Path]
    home: Path
    source: str  # where to look for a mistake
    warnings: list[str]
    plans: Path | None
    sync: tuple[Path, tuple[str, ...]] | None  # a repository, and the paths in it
    commands: dict[str, tuple[str, ...]] = field(repr=False)  # by agent
    child_environment: dict[str, str] = field(repr=False)
    secrets: list[str] = field(repr=False)
    http: HttpSettings
    gateway: GatewayAddress | None
    install: Install | None

    def problem_of(self, account: Account) -> str | None:
        """Why this bot is not to be connected."""
        for key, identity, _ in self.install.bots() if self.install else ():
            if self.install and identity == account.identity and not account.problem:
                return (
                    f"OpenClaw uses this bot too, and each would miss some of its messages. Give "
                    f"phasegate a bot of its own, or set {key}.enabled to false in "
                    f"{self.install.path} and restart the gateway."
                )
        return account.problem

    def folders(self) -> Folders:
        return Folders(self.tasks, self.plans)


def load_settings(process_environment: Mapping[str, str], folder: Path) -> Settings:
    """Lists in both places add up. For language and time zone, a variable wins over the file."""
    variables = Variables(process_environment, folder)
    env = read_environment(variables)
    file = _config_file(env, folder, variables.home)
    config = read_config(file, variables.values) if file else Config()
    beside_file = file.parent if file else folder
    accounts = [*_feishu_accounts(config, env), *_telegram_accounts(config, env, beside_file)]
    secrets = [secret for account in accounts for secret in account.secrets]
    accounts = [account for account in accounts if account.enabled]
    install = gateway = None
    if config.openclaw:
        install = find_install(config.openclaw, beside_file, variables.values, process_environment)
        gateway = gateway_address(config.openclaw, install)
        secrets += gateway.auth.values()
    staff: Staff = joined(config, install.staff) if install else config
    own_bindings = tuple(_group_bindings(config, accounts))
    _check_agents(file, config, staff, (*own_bindings, *config.bindings))

    zone = env.phasegate_timezone or config.timezone
    language = env.phasegate_language or config.language or _system_language(variables.values)
    preferences = config.user_preferences.over(Preferences(otherReplies=config.other_replies))
    team = Team(
        Voice(language, ZoneInfo(zone) if zone else _system_zone()),
        Router(staff.agents, (*own_bindings, *staff.bindings), staff.session),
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
        has_gateway=gateway is not None,
        guests={(a.bot, private): a.guests(private) for a in accounts for private in (True, False)},
    )
    tasks = [folder / expanduser(entry) for entry in env.phasegate_tasks]
    tasks += [beside_file / expanduser(entry) for entry in config.tasks]
    agents = config.agents.by_id.values()
    finding_it = {"PHASEGATE_CONFIG": str(file.absolute())} if file and env.phasegate_config else {}
    return Settings(
        team,
        accounts,
        tasks,
        variables.home,
        source=str(file or ".env or the environment"),
        warnings=slips(variables),
        plans=beside_file / expanduser(config.plans) if config.plans else None,
        sync=(beside_file / expanduser(sync.repo), sync.paths) if (sync := config.sync) else None,
        commands={agent.id: located(agent.run, beside_file) for agent in agents if agent.run},
        child_environment=child_environment(process_environment, secrets) | finding_it,
        secrets=[*secrets, *others_secrets(variables.values.items()), *_secrets_of(install)],
        http=config.http,
        gateway=gateway,
        install=install,
    )


def _secrets_of(install: Install | None) -> list[str]:
    """An agent can read them all, and may repeat one in its answer."""
    if install is None:
        return []
    tokens = {f"{key} token": secret for key, _, secret in install.bots()}
    return others_secrets([*(install.variables | tokens).items(), *texts_in(install.document)])


def _config_file(env: Environment, folder: Path, home: Path) -> Path | None:
    if env.phasegate_config:
        return folder / expanduser(env.phasegate_config)
    return next(
        (place / CONFIG_FILE for place in (folder, home) if (place / CONFIG_FILE).exists()), None
    )


def _feishu_accounts(config: Config, env: Environment) -> list[Account]:
    written = config.channels.feishu.accounts if config.channels.feishu else {}
    credentials = {"app_id": env.feishu_app_id, "app_secret": env.feishu_app_secret}
    options = {"base_url": env.feishu_domain}
    return [*_with_variables(written, FeishuAccount(), credentials, options, env.feishu_chats)]


def _telegram_accounts(config: Config, env: Environment, folder: Path) -> list[Account]:
    written = config.channels.telegram.accounts if config.channels.telegram else {}
    credentials = {"bot_token": env.telegram_bot_token}
    options = {"api_root": env.telegram_api_root, "proxy": env.telegram_proxy}
    accounts = _with_variables(written, TelegramAccount(), credentials, options, env.telegram_chats)
    return [account.with_token_file(folder) for account in accounts]


def _with_variables[A: Account](
    written: dict[str, A],
    blank: A,
    credentials: Mapping[str, object],
    options: Mapping[str, object],
    chats: tuple[str, ...],
) -> Iterator[A]:
    """Variables fill in what an account leaves out. Credentials and chats are the default one's."""
    accounts: dict[str, A] = written
    if not written and (chats or any(credentials.values())):
        accounts = {"default": blank}
    first = "default" if "default" in accounts else next(iter(accounts), None)
    for name, account in accounts.items():
        given = {**credentials, **options} if name == first else options
        update = {k: v for k, v in given.items() if v and k not in account.model_fields_set}
        if name == first:
            update["chats"] = tuple(dict.fromkeys((*account.chats, *chats)))
        yield cast(A, account.model_copy(update=update))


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
