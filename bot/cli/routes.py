import click

from bot.cli.common import current_settings, json_option, print_json
lazy from cards.render.terminal import table
lazy from handlers.model.roster import Peer
lazy from handlers.model.team import Team
lazy from handlers.routing import Inbound


@click.command()
@click.option("--channel", help="feishu or telegram. With --peer, show where a message goes.")
@click.option("--account", default="default", help="The account that receives it.")
@click.option("--peer", metavar="KIND:ID", help="The chat, such as group:-1001 or direct:7001.")
@click.option("--parent", metavar="KIND:ID", help="The chat that holds the topic.")
@click.option("--guild", default="")
@click.option("--team", default="")
@click.option("--role", "roles", multiple=True)
@json_option
def routes(
    channel: str | None,
    account: str,
    peer: str | None,
    parent: str | None,
    guild: str,
    team: str,
    roles: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show which agent each chat belongs to. Needs no credentials."""
    if channel is None and peer is None:
        _show_table(current_settings().team, as_json)
    elif channel is None or peer is None:
        raise click.UsageError("--channel and --peer go together.")
    else:
        holder = _peer(parent) if parent else None
        inbound = Inbound(channel, account, _peer(peer), holder, guild, team, roles)
        _show_route(current_settings().team, inbound, as_json)


def _peer(text: str) -> Peer:
    kind, _, peer_id = text.partition(":")
    try:
        return Peer.model_validate({"kind": kind, "id": peer_id or None})
    except ValueError:
        raise click.UsageError(f"Write {text} as group:ID, channel:ID or direct:ID.") from None


def _show_route(team: Team, inbound: Inbound, as_json: bool) -> None:
    route = team.router.resolve(inbound)
    if as_json:
        found = (route.agent, route.matched_by, route.session_key) if route else (None,) * 3
        print_json(dict(zip(("agentId", "matchedBy", "sessionKey"), found, strict=True)))
    elif route:
        click.echo(f"{route.agent} (by {route.matched_by}; session {route.session_key})")
    else:
        click.echo("No route: no binding matches, and no agent is the default.")
    if route is None:
        raise SystemExit(1)


def _show_table(team: Team, as_json: bool) -> None:
    bindings = [
        {
            "agentId": binding.agent_id,
            "channel": binding.match.channel,
            "accountId": binding.match.account_id,
            "peer": (peer := binding.match.peer) and f"{peer.kind}:{peer.id}",
        }
        for binding in team.router.bindings
    ]
    chats = [
        {"agentId": seat.agent, "channel": p.channel, "accountId": p.account, "chat": p.peer_id}
        for seat in team.seats
        if (p := seat.place)
    ]
    if as_json:
        print_json({"defaultAgent": team.roster.default, "bindings": bindings, "chats": chats})
        return
    click.echo(f"Default agent: {team.roster.default or 'none'}")
    if bindings:
        header = ("BINDING TO", "CHANNEL", "ACCOUNT", "PEER")
        click.echo("\n" + table(header, (row.values() for row in bindings)))
    if chats:
        header = ("CARDS OF", "CHANNEL", "ACCOUNT", "GO TO")
        click.echo("\n" + table(header, (row.values() for row in chats)))
