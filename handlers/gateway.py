"""Telling people, once, that something is waiting for the OpenClaw gateway."""

from cards.notices import gateway_trouble
from handlers.destinations import tell
from handlers.events import GatewayState, GatewayTrouble
from handlers.model.post import Link
from handlers.state import Context
from handlers.steps import ANSWER, Remember, Say, Steps

GATEWAY, APPROVALS = "openclaw:gateway", "openclaw:approvals"


def on_gateway_state(ctx: Context, event: GatewayState) -> Steps[None]:
    link = ctx.state.links().get(event.link)
    since = (link and link.deaf_since) or ctx.now
    yield Link(event.link, since, event.problem) if event.problem else Link(event.link)


def on_gateway_trouble(ctx: Context, event: GatewayTrouble) -> Steps[None]:
    link, relay = ctx.state.links().get(GATEWAY), event.relay
    audience = relay.place.room if relay else event.agent
    if wake := event.wake:  # a wrong agent is wrong for the whole task, and a failure is news
        audience = wake.run_id if event.kind == "declined" else f"{wake.run_id} {wake.number}"
    mark = f"gateway {event.kind} {link and link.deaf_since} {audience}"
    if ctx.state.recall(mark) is None:
        yield Remember(mark)
        card = gateway_trouble(ctx.voice, event.kind, event.about)
        if relay:
            yield Say(relay.place, card, reply_to=relay.message_id, urgency=ANSWER)
        else:
            yield from tell(ctx, event.agent, event.agent, card)
