"""From the names on the command line to the ids that Feishu wants."""

from bot.settings.accounts import FeishuAccount
from bot.settings.load import Settings
from bot.setup.console import Console
from bot.setup.group import Order
from handlers.model.roster import normal_id
from handlers.model.team import Approver


class Directory:
    def __init__(self, console: Console, settings: Settings) -> None:
        self._console = console
        self._team = settings.team
        self._apps = {a.account_id: a for a in settings.accounts if isinstance(a, FeishuAccount)}

    def order(
        self,
        name: str,
        agent: str,
        *,
        account: str | None,
        people: tuple[str, ...],
        bots: tuple[str, ...],
        owner: str | None,
        manager: str | None,
    ) -> Order:
        # Only a group's owner can name managers, so a bot that will not own it must create it.
        creator = self._creator(account or (manager if owner else None))
        manager_id = self._bot(manager) if manager else creator.app_id
        if owner and manager_id != creator.app_id:
            raise self._console.error("group.owner_and_manager")
        approvers = filter(None, map(_best_id, self._team.approvers_of(agent)))
        humans = [*map(self._person, people)] or [*approvers]
        owner_id = self._person(owner) if owner else None
        if not (humans or owner_id):
            raise self._console.error("group.nobody")
        ours = (each.app_id for each in self._apps.values() if not each.problem)
        everyone = dict.fromkeys((*humans, *ours, *map(self._bot, bots), manager_id))
        members = [each for each in everyone if each not in (creator.app_id, owner_id)]
        return Order(name, creator, members, owner_id, manager_id)

    def _creator(self, name: str | None) -> FeishuAccount:
        if not self._apps:
            raise self._console.error("group.no_app")
        app = self._apps.get(normal_id(name)) if name else next(iter(self._apps.values()))
        if app is None:
            known = ", ".join(self._apps)
            raise self._console.error("group.no_such_account", name=name, known=known)
        if app.problem:
            raise self._console.error("init.invalid", problem=f"{app.bot}: {app.problem}")
        return app

    def _bot(self, name: str) -> str:
        return name if name.startswith("cli_") else self._creator(name).app_id

    def _person(self, name: str) -> str:
        approver = next((each for each in self._team.approvers if each.key == name), None)
        if user := _best_id(approver) if approver else name:
            return user
        raise self._console.error("group.no_feishu_id", name=name)


def _best_id(approver: Approver) -> str | None:
    """An open id may be another app's. A union id is the same for them all."""
    ids = [user for channel, user in approver.ids if channel == "feishu"]
    return min(ids, key=lambda user: not user.startswith("on_"), default=None)
