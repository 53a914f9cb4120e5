"""The environment and the config file, joined into one set of settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import expanduser
from pathlib import Path

from bot.settings.accounts import Account
from bot.settings.channels import all_accounts
from bot.settings.children import child_environment, located, others_secrets
from bot.settings.config import Config, HttpSettings, read_config
from bot.settings.environment import Environment, read_environment, slips
from bot.settings.openclaw import GatewayAddress, Install, find_install, gateway_address
from bot.settings.staff import joined
from bot.settings.team import team_of, voice_of
from bot.settings.variables import Variables
from bot.taskfiles.folders import Folders
from handlers.model.team import Team
from handlers.model.untyped import texts_in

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
        if account.problem or self.install is None:
            return account.problem
        if key := self.install.key_of_bot(account.identity):
            return (
                f"OpenClaw uses this bot too, and each would miss some of its messages. Give "
                f"phasegate a bot of its own, or set {key}.enabled to false in "
                f"{self.install.path} and restart the gateway."
            )
        return None

    def first_on_the_same_bot(self, account: Account) -> Account:
        usable = (each for each in self.accounts if each.problem is None)
        return next((each for each in usable if each.identity == account.identity), account)

    def folders(self) -> Folders:
        return Folders(self.tasks, self.plans)


def load_settings(process_environment: Mapping[str, str], folder: Path) -> Settings:
    """Lists in both places add up."""
    variables = Variables(process_environment, folder)
    env = read_environment(variables)
    file = _config_file(env, folder, variables.home)
    config = read_config(file, variables.values) if file else Config()
    beside_file = file.parent if file else folder
    accounts = all_accounts(config.channels, env, beside_file)
    secrets = [*account.secrets for account in accounts]
    accounts = [account for account in accounts if account.enabled]
    install = gateway = None
    if config.openclaw:
        install = find_install(config.openclaw, beside_file, variables.values, process_environment)
        gateway = gateway_address(config.openclaw, install)
        secrets += gateway.auth.values()
    staff = joined(config, install.staff) if install else config
    team = team_of(file, config, env, accounts, staff, voice_of(config, env, variables.values))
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


def usual_config_file(folder: Path, home: Path) -> Path | None:
    return next(filter(Path.exists, (folder / CONFIG_FILE, home / CONFIG_FILE)), None)


def _secrets_of(install: Install | None) -> list[str]:
    """An agent can read them all, and may repeat one in its answer."""
    if install is None:
        return []
    tokens = {f"{key} token": secret for key, _, secret in install.bots()}
    return others_secrets([*(install.variables | tokens).items(), *texts_in(install.document)])


def _config_file(env: Environment, folder: Path, home: Path) -> Path | None:
    if env.phasegate_config:
        return folder / expanduser(env.phasegate_config)
    return usual_config_file(folder, home)
