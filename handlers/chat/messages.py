"""Somebody wrote something. Most of it is not for us."""

from handlers.chat.answers import answer, answered_by_another_bot, refuse
from handlers.chat.commands import REPORTS, id_card
from handlers.chat.doubt import note_speaker
from handlers.chat.prompts import prompt_behind
from handlers.chat.reading import Command, Verdict, read
from handlers.chat.relay import is_a_guest, is_for_an_agent, relay
from handlers.chat.scope import replied_to
from handlers.chat.steering import STEERING, on_steering
from handlers.chat.words import on_other_words, on_prompt_reply, on_verdict
from handlers.destinations import is_configured
from handlers.events import Message
from handlers.requests.deciding import approver_behind
from handlers.state import Context
from handlers.steps import Remember, Steps


def on_message(ctx: Context, message: Message) -> Steps[None]:
    if ctx.state.recall(message.key) is not None or answered_by_another_bot(ctx, message):
        return
    yield Remember(message.key)
    if message.sender.kind == "bot":  # or an agent could approve itself
        yield from note_speaker(ctx, message)
        return

    meaning = read(message.text)
    command = meaning if isinstance(meaning, Command) else Command("")
    welcome = is_configured(ctx, message.place) or (
        message.private and approver_behind(ctx, message)
    )
    if command.name == "id":
        yield from answer(ctx, message, id_card(ctx, message))
    elif not welcome:
        yield from _from_an_unknown_chat(ctx, message, command)
    elif command.name in REPORTS:
        yield from answer(ctx, message, REPORTS[command.name](ctx, message, command.argument))
    elif command.name in STEERING:
        yield from on_steering(ctx, message, command.name, command.argument)
    elif prompt := prompt_behind(ctx, message):
        yield from on_prompt_reply(ctx, message, prompt, meaning)
    elif isinstance(meaning, Verdict) and (replied_to(ctx, message)[0] or not meaning.needs_aim):
        yield from on_verdict(ctx, message, meaning)
    else:
        yield from on_other_words(ctx, message)
        yield from note_speaker(ctx, message)


def _from_an_unknown_chat(ctx: Context, message: Message, command: Command) -> Steps[None]:
    """A guest may talk to an agent in private, and do nothing else."""
    may_talk = message.private and is_a_guest(ctx, message) and is_for_an_agent(ctx, message)
    if may_talk and command.name not in (*REPORTS, *STEERING):
        yield from relay(ctx, message)
    elif message.private or command.name in REPORTS:
        yield from refuse(ctx, message, "answer.unknown_chat")
