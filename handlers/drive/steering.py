"""What a person can do to a run as a whole, by command or by button."""

from dataclasses import replace

from cards.card import Verb
from handlers.model.run import Choice, Run
from handlers.state import Context
from handlers.steps import Abort, Log, Review, Steps, Sync

MODES = (Verb.UNATTENDED, Verb.CONFIRMATION, Verb.ASK_ALWAYS)


def applies(verb: Verb, run: Run) -> bool:
    live = not (run.gone or run.ending or run.stopped)
    match verb:
        case Verb.PAUSE:
            return live and run.driven and not run.paused
        case Verb.RESUME:
            halted = run.stopped or run.ending in ("stopped", "failed") or (live and run.paused)
            return halted and run.driven and not (run.gone or run.gives_way)
        case Verb.STOP:
            return live and run.driven
        case Verb.REPLACE:
            return run.blocks is not None and not (run.gone or run.gives_way)
        case Verb.SYNC:
            return run.synced
    return live and verb in MODES


def steer(ctx: Context, run: Run, verb: Verb, by: str) -> Steps[None]:
    if verb is Verb.SYNC:
        yield Sync(run.id, run.name, again=True)
    else:
        steered = _steered(ctx, run, verb)
        yield steered
        if steered.stopped:  # at once, and not by the review: the file may be unreadable
            yield from map(Abort, run.attempts_under_way.values())
        yield Review(run.path)
    yield Log(run.path, "notification", ctx.now, f"{verb} by {by}")


def _steered(ctx: Context, run: Run, verb: Verb) -> Run:
    match verb:
        case Verb.PAUSE:
            return replace(run, paused=True)
        case Verb.RESUME:
            return replace(run, paused=False, stopped=False, reopened=run.ending is not None)
        case Verb.STOP:
            return replace(run, paused=False, stopped=True)
        case Verb.REPLACE:
            return replace(run, paused=False, stopped=run.stopped or not run.ending, gives_way=True)
    run = replace(run, fallback=run.fallback and replace(run.fallback, over=True))
    if verb is Verb.ASK_ALWAYS:
        return replace(run, ask_always=True)
    return replace(
        run,
        choice=Choice(verb.value, ctx.now),
        ask_always=False,
        stale=False,
        offer_wanted=verb is Verb.UNATTENDED,
    )
