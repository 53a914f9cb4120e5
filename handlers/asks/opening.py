"""A question from outside becomes a request like any other, which silence never approves."""

from dataclasses import replace
from datetime import timedelta

from cards.card import note
from cards.request import DETAIL_UNITS, Brief, Caution, fitted
from cards.text import excerpt, one_line
from handlers.destinations import has_an_approver, places_for, tell
from handlers.events import Asked, Noted
from handlers.model.ask import Query
from handlers.model.request import Ask, Request, Rules
from handlers.model.task import Phase
from handlers.requests.codes import new_code
from handlers.requests.deciding import log
from handlers.requests.posts import post_cards
from handlers.state import Context
from handlers.steps import TIDY_UP, Declined, Found, Remember, Steps
from handlers.tasks.policy import Policy, preferences_of

MAX_OPEN_ASKS = 1200
_ANSWER_LIFETIME = timedelta(hours=1)
_SHORTEST_REMINDER = 300


def on_asked(ctx: Context, event: Asked) -> Steps[None]:
    query = event.query
    agent = query.agent_id or ctx.team.roster.default
    line = f"approval {event.approval_id}" if event.approval_id else f"ask {query.key or ''}"
    last = ctx.state.last_request_of(line) if event.approval_id or query.key else None
    if last and last.ask and (event.approval_id or _still_serves(ctx, last, event.caller)):
        same = event.approval_id or last.ask.digest == query.digest
        yield Found(last) if same else Declined("conflict", "That key is in use by another ask.")
    elif event.approval_id and _is_too_long(query):
        if ctx.state.recall(line) is None:
            yield Remember(line)
            words = ctx.voice.say("gateway.too_long", about=one_line(query.title, 80))
            yield from tell(ctx, agent, agent, note(words))
    # OpenClaw's own would go unseen if they were declined, and their callers cannot be told.
    elif not event.approval_id and (declined := _unaskable(ctx, query, agent)):
        yield declined
    else:
        request = _request(ctx, event, line, agent)
        yield request
        yield log(ctx, request, "asked")
        yield Found((yield from post_cards(ctx, request)), new=True)


def on_noted(ctx: Context, event: Noted) -> Steps[None]:
    agent = event.note.agent_id or ctx.team.roster.default
    if declined := _unknown_agent(ctx, event.note.agent_id):
        yield declined
    elif not places_for(ctx, agent, agent):
        yield Declined("unreachable", "No chat is set up. Set TELEGRAM_CHATS or FEISHU_CHATS.")
    else:
        lines, cut = excerpt(event.note.text, DETAIL_UNITS)
        card = note(ctx.voice.say("note.from", agent=agent or "phasegate"), *lines, *["…"] * cut)
        yield from tell(ctx, agent, agent, card, TIDY_UP)  # a chatty script must not hold up cards


def is_fresh(ctx: Context, request: Request) -> bool:
    """Yesterday's answer must not pass for today's."""
    return request.standing is not None and ctx.now - request.standing.at < _ANSWER_LIFETIME


def _still_serves(ctx: Context, request: Request, caller: str) -> bool:
    served = request.ask and request.ask.collector
    unspent = served is None or served == caller != ""
    return request.is_open or (unspent and is_fresh(ctx, request))


def _unknown_agent(ctx: Context, named: str | None) -> Declined | None:
    if named is None or named in ctx.team.agents:
        return None
    known = ", ".join(ctx.team.agents)
    return Declined("invalid", f'There is no agent "{one_line(named, 40)}". Use one of {known}.')


def _is_too_long(query: Query) -> bool:
    """Nobody should approve a command whose end they have not seen."""
    return query.kind == "command" and excerpt(query.detail, DETAIL_UNITS)[1]


def _unaskable(ctx: Context, query: Query, agent: str | None) -> Declined | None:
    if declined := _unknown_agent(ctx, query.agent_id):
        return declined
    if _is_too_long(query):
        return Declined("invalid", "The command is too long to show on a card. Put it in a script.")
    if not any(has_an_approver(ctx, place, agent) for place in places_for(ctx, agent, agent)):
        fix = "Add an approver and a chat to the settings; /id shows the ids."
        return Declined("unreachable", f"Nobody could answer for {agent}. {fix}")
    if ctx.state.count_open_asks() >= MAX_OPEN_ASKS:
        return Declined("flood", f"{MAX_OPEN_ASKS} asks are open. Wait, or withdraw some.")
    return None


def _request(ctx: Context, event: Asked, line: str, agent: str | None) -> Request:
    query, code = event.query, new_code(ctx, f"{line} {event.query.title}")
    title = one_line(query.title, 80)
    detail, cut = excerpt(query.detail, DETAIL_UNITS)
    brief = Brief(
        task=ctx.voice.say(f"source.{'openclaw' if event.approval_id else query.kind}"),
        phase=title,
        number=1,
        total=1,
        done=0,
        agent=agent,
        work=one_line(query.title, 500),
        type=None,
        risk=None,
        restarts_gateway=False,
        critical=query.kind == "command",
        cautions=(Caution("cut"),) * cut,
        standalone=True,
        detail=detail,
        exhibits=fitted(event.exhibits),
        options=query.options,
        wants_text=query.free_text and not query.options,
    )
    ask = Ask(query.digest, ctx.now + timedelta(seconds=query.timeout), event.approval_id)
    rules = _rules(ctx, query, agent)
    return Request(
        code, line, "", "", query.kind, query.digest, agent, brief, rules, ctx.now, ask=ask
    )


def _rules(ctx: Context, query: Query, agent: str | None) -> Rules:
    """A short ask is reminded of halfway, and not after it has expired."""
    rules = Policy(preferences_of(ctx.team, agent)).rules(Phase(), critical=True).held()
    halfway = max(query.timeout / 2, _SHORTEST_REMINDER)
    return replace(rules, remind_after=min(rules.remind_after, halfway))
