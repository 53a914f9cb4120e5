"""Creating an app by QR code: the device flow of Feishu's accounts host."""

import base64
import gzip
import json
import secrets
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from aiohttp import web
from pydantic import ValidationError

from bot.sandbox.chat import Json, Person
from bot.sandbox.feishu.tenant import FeishuApp, Tenant
from bot.sandbox.refusals import Refusal, Shape, Violation, explain
from bot.sandbox.world import World

REGISTRATION_PATH = "/oauth/v1/app/registration"
POLL_SECONDS = 0.05  # Feishu says 5
LIFETIME_SECONDS = 600


class Begin(Shape):
    action: Literal["begin"]
    archetype: Literal["PersonalAgent"]
    auth_method: Literal["client_secret"]
    request_user_info: Literal["open_id"]


@dataclass
class Ticket:
    user_code: str
    outcome: Json | None = None


class Registration:
    def __init__(self, world: World, tenant: Tenant) -> None:
        self._world = world
        self._tenant = tenant
        self._tickets: dict[str, Ticket] = {}  # by device code

    async def handle(self, request: web.Request) -> web.Response:
        form = dict(await request.post())
        try:
            with self._world.serving("register", form):
                return web.json_response(self._answer(form, request.host))
        except Refusal as refusal:
            return web.json_response({"error": refusal.description}, status=refusal.status)

    def confirm(self, person: Person, url: str) -> FeishuApp:
        """The page behind the QR code: it makes an app, or adds to the one that the URL names."""
        query = dict(parse_qsl(urlsplit(url).query))
        addons = json.loads(gzip.decompress(base64.urlsafe_b64decode(query["addons"] + "==")))
        scopes = frozenset(addons.get("scopes", {}).get("tenant", ()))
        clicks = "card.action.trigger" in addons.get("callbacks", {}).get("items", ())
        if "clientID" in query and "createOnly" not in query:
            app = self._tenant.apps[query["clientID"]]
        else:
            app = self._tenant.add_app(query.get("name", "bot"), frozenset(), gets_clicks=False)
        app.scopes |= scopes
        app.gets_clicks |= clicks
        user = {"open_id": person.open_id(app.app_id), "tenant_brand": "feishu"}
        granted = {"client_id": app.app_id, "client_secret": app.secret, "user_info": user}
        self._ticket_of(url).outcome = granted
        return app

    def decline(self, url: str) -> None:
        self._ticket_of(url).outcome = {"error": "access_denied"}

    def _ticket_of(self, url: str) -> Ticket:
        code = dict(parse_qsl(urlsplit(url).query))["user_code"]
        return next(ticket for ticket in self._tickets.values() if ticket.user_code == code)

    def _answer(self, form: Json, host: str) -> Json:
        if form == {"action": "init"}:
            return {"supported_auth_methods": ["client_secret"]}
        if form.get("action") == "poll":
            ticket = self._tickets.get(form.get("device_code", ""))
            if ticket is None:
                raise Violation("invalid_grant")
            return ticket.outcome or {"error": "authorization_pending"}
        try:
            Begin.model_validate(form)
        except ValidationError as error:
            raise Violation(explain(error)) from None
        device_code, ticket = secrets.token_hex(16), Ticket(secrets.token_hex(4))
        self._tickets[device_code] = ticket
        return {
            "device_code": device_code,
            "verification_uri_complete": f"http://{host}/page/launcher?user_code={ticket.user_code}",
            "interval": POLL_SECONDS,
            "expires_in": LIFETIME_SECONDS,
        }
