"""What is taken from the user's openclaw.json. That file is only ever read."""

from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, SecretStr, ValidationError

from bot.errors import UserError
from bot.settings.fields import UNSET_VARIABLE, Secret, gateway_url
from bot.settings.json5 import expanded, read_document
from bot.settings.staff import Staff, staff_in
from bot.settings.variables import read_dotenv, read_text
from handlers.model.untyped import at
from handlers.model.values import Flag, Ours, explain

USUAL_CONFIG = "~/.openclaw/openclaw.json"
_USUAL_PORT = 18789
_TOKEN = "TELEGRAM_BOT_TOKEN"


class OpenClawSettings(Ours):
    config: str | None = None
    url: Annotated[str, AfterValidator(gateway_url)] | None = None
    token: Secret = SecretStr("")
    exec_approvals: Flag = False


@dataclass(frozen=True)
class GatewayAddress:
    url: str
    auth: dict[str, str] = field(repr=False)  # a token or a password
    exec_approvals: bool = False


class Install:
    """An OpenClaw, as its config describes it."""

    def __init__(self, path: Path, ours: Mapping[str, str], exported: Container[str] = ()) -> None:
        """Of our variables, the `exported` ones are likely to be in its environment too."""
        own = read_dotenv(path.parent / ".env")
        if home := ours.get("HOME"):
            own = read_dotenv(Path(home, ".config/openclaw/gateway.env")) | own
        roots = {**ours, **own}.get("OPENCLAW_INCLUDE_ROOTS", "").split(":")
        self.path, written = path, read_document(path, (Path(expanduser(r)) for r in roots if r))
        inline = {**_members(at(written, "env")), **_members(at(written, "env", "vars"))}
        self.variables = {k: v for k, v in inline.items() if isinstance(v, str)} | own
        # Its own come first: TELEGRAM_BOT_TOKEN may name one bot there and another here.
        self.document = expanded(written, {**ours, **self.variables}, path.parent)
        self._ours = ours
        self._exported_token = ours[_TOKEN] if _TOKEN in exported and _TOKEN in ours else ""

    @property
    def staff(self) -> Staff:
        try:
            return staff_in(self.document)
        except ValidationError as error:
            raise UserError(f"{self.path}: {explain(error)}") from None

    @property
    def url(self) -> str:
        gateway = self.document.get("gateway")
        port = self._variable("OPENCLAW_GATEWAY_PORT") or at(gateway, "port") or _USUAL_PORT
        local = f"{'wss' if at(gateway, 'tls', 'enabled') else 'ws'}://127.0.0.1:{port}"
        try:
            return gateway_url(str(at(gateway, "remote", "url")) if self._is_remote else local)
        except ValueError as error:
            raise UserError(f"{self.path}: gateway.remote.url: {error}") from None

    @property
    def auth(self) -> dict[str, str]:
        """Empty if it needs none, or has one that only OpenClaw can fetch."""
        section = at(self.document, "gateway", "remote" if self._is_remote else "auth")
        for kind in ("password",) if at(section, "mode") == "password" else ("token", "password"):
            secret = at(section, kind) or self._variable(f"OPENCLAW_GATEWAY_{kind.upper()}")
            if isinstance(secret, str) and not UNSET_VARIABLE.search(secret):
                return {kind: secret.strip()}
        return {}

    def bots(self) -> Iterator[tuple[str, str, str]]:
        """Each enabled one: its key there, its app or bot id, and its secret."""
        for channel in ("feishu", "telegram"):
            section = at(self.document, "channels", channel)
            for key, account in _accounts(f"channels.{channel}", section):
                if channel == "feishu":
                    yield key, str(account.get("appId")), str(account.get("appSecret") or "")
                else:
                    token = self._token(account, is_default=account is section)
                    yield key, token.partition(":")[0], token

    def key_of_bot(self, identity: str) -> str | None:
        """Where its config enables this app or bot, if it does."""
        return next((key for key, each, _ in self.bots() if each == identity), None)

    @property
    def workspaces(self) -> list[Path]:
        agents = at(self.document, "agents")
        usual = at(agents, "defaults", "workspace") or "workspace"
        named = (at(agent, "workspace") for agent in self.agents.values())
        folders = (self.path.parent / expanduser(str(each)) for each in (usual, *named) if each)
        return list(dict.fromkeys((*folders, *sorted(self.path.parent.glob("workspace-*")))))

    @property
    def agents(self) -> dict[str, Any]:
        """As written, each under the key that leads to it."""
        agents = at(self.document, "agents")
        listed = enumerate(found if isinstance(found := at(agents, "list"), list) else ())
        return {f"agents.list[{number}]": agent for number, agent in listed} | {
            f"agents.{section}.{name}": agent
            for section in ("entries", "customAgents")
            for name, agent in _members(at(agents, section)).items()
        }

    @property
    def _is_remote(self) -> bool:
        return bool(at(self.document, "gateway", "mode") == "remote")

    def _variable(self, name: str) -> str | None:
        return self.variables.get(name) or self._ours.get(name)

    def _token(self, account: dict[str, Any], is_default: bool) -> str:
        if isinstance(file := account.get("tokenFile"), str):
            with suppress(UserError):
                return read_text(self.path.parent / expanduser(file)).strip()
        shared = "" if account.get("accounts") else self._exported_token
        unwritten = self.variables.get(_TOKEN, shared) if is_default else ""
        return str(account.get("botToken") or unwritten).strip()


def find_install(
    settings: OpenClawSettings, folder: Path, ours: Mapping[str, str], exported: Container[str] = ()
) -> Install | None:
    """With only an address, the gateway is another machine's, and there is no file."""
    if settings.url and not settings.config:
        return None
    install = Install(folder / expanduser(settings.config or usual_config(ours)), ours, exported)
    if not isinstance(install.document, dict):
        raise UserError(f"{install.path}: write an object, {{…}}")
    return install


def usual_config(variables: Mapping[str, str]) -> str:
    state = variables.get("OPENCLAW_STATE_DIR")
    return variables.get(
        "OPENCLAW_CONFIG_PATH", f"{state}/openclaw.json" if state else USUAL_CONFIG
    )


def gateway_address(settings: OpenClawSettings, install: Install | None) -> GatewayAddress:
    token = settings.token.get_secret_value()
    auth = {"token": token} if token else install.auth if install else {}
    url = settings.url or (install.url if install else "")
    return GatewayAddress(url, auth, settings.exec_approvals)


def _members(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _accounts(key: str, section: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(section, list):
        section = {"accounts": section}
    if not isinstance(section, dict) or section.get("enabled") is False:
        return
    more = section.get("accounts")
    entries = enumerate(more) if isinstance(more, list) else _members(more).items()
    yield key, section
    for name, account in entries:
        if isinstance(account, dict) and account.get("enabled") is not False:
            yield f"{key}.accounts.{name}", account
