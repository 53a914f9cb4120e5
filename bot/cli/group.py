lazy import asyncio

import click

from bot.cli.common import agent_option, current_settings, json_option, print_json
lazy from bot.setup.console import Console
lazy from bot.setup.group import create_group
lazy from bot.setup.group_order import Directory
lazy from bot.setup.json5_edit import written
lazy from bot.setup.seating import bindings_for, chosen_agent
lazy from handlers.checkup.finding import ok
lazy from handlers.model.place import Place


@click.command()
@click.argument("name")
@agent_option
@click.option(
    "--member",
    "people",
    multiple=True,
    help="An approver's name, or a Feishu id. Repeatable. Default: the agent's approvers.",
)
@click.option("--bot", "bots", multiple=True, help="The app id of a bot besides ours. Repeatable.")
@click.option("--account", help="Our account that creates the group. Default: the first.")
@click.option("--manager", help="The account or app id to manage it. Default: its creator.")
@click.option("--owner", help="The person to own it. Default: the bot that creates it.")
@json_option
def group(
    name: str,
    agent: str | None,
    people: tuple[str, ...],
    bots: tuple[str, ...],
    account: str | None,
    manager: str | None,
    owner: str | None,
    as_json: bool,
) -> None:
    """Create a Feishu group with our bots and the approvers in it.

    Prints the binding to add to the settings. The exit status is 1 if anyone was not added.
    """
    if not name.strip():
        raise click.UsageError("Give the group a name.")
    settings = current_settings()
    console = Console(settings.team.voice)
    agent = chosen_agent(console, settings.team, agent)
    order = Directory(console, settings).order(
        name.strip(), agent, account=account, people=people, bots=bots, owner=owner, manager=manager
    )
    made = asyncio.run(create_group(console, order))
    place = Place("feishu", order.creator.account_id, made.chat_id)
    bindings = bindings_for(settings.team, place, agent)

    if as_json:
        left_out = [
            {"id": each.subject, "reason": each.check, "fix": each.fix(console.voice)}
            for each in made.left_out
        ]
        print_json(
            {
                "chatId": made.chat_id,
                "name": order.name,
                "owner": order.owner or order.creator.app_id,
                "manager": None if made.manager_fault else order.manager,
                "added": made.added,
                "notAdded": left_out,
                "bindings": bindings,
            }
        )
    else:
        owned_by = order.owner or order.creator.app_id
        console.show([ok("group.created", made.chat_id, name=order.name, owner=owned_by)])
        console.show([*(ok("group.added", each) for each in made.added), *made.left_out])
        console.show([made.manager_fault or ok("group.manager", order.manager)])
        if bindings:
            console.say("group.bind", agent=agent)
            console.write("\n".join(f"    {written(each, indent='    ')}," for each in bindings))
    raise SystemExit(int(bool(made.left_out or made.manager_fault)))
