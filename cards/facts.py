"""What a request is about. Its card says so both before and after the decision."""

from cards.card import Section
from cards.request import Brief, Failure
from cards.text import progress_bar
from cards.wording import Voice


def facts_of(voice: Voice, brief: Brief) -> tuple[Section, ...]:
    facts = _ask_facts(voice, brief) if brief.standalone else _phase_facts(voice, brief)
    return (*_failure(voice, brief), facts)


def cause(voice: Voice, failure: Failure) -> str:
    return voice.say(f"cause.{failure.kind}", about=failure.about)


def _failure(voice: Voice, brief: Brief) -> tuple[Section, ...]:
    if (failure := brief.failure) is None:
        return ()
    lines = [voice.say("trouble.cause" if brief.stuck else "ask.last", cause=cause(voice, failure))]
    if failure.output:
        lines += [voice.say("ask.output_end"), *(f"› {line}" for line in failure.output)]
    log = voice.say("ask.log", path=failure.log) if failure.log else ""
    return (Section(lines=tuple(lines), footnote=log),)


def _ask_facts(voice: Voice, brief: Brief) -> Section:
    source = voice.say("ask.source", source=brief.task, agent=brief.agent or voice.say("unstated"))
    whole_title = [voice.say("ask.work", work=brief.work)] if brief.work != brief.phase else []
    options = (
        voice.say("ask.option", number=n, text=text) for n, text in enumerate(brief.options, 1)
    )
    return Section(lines=(source, *whole_title, *brief.detail, *options))


def _phase_facts(voice: Voice, brief: Brief) -> Section:
    bar = progress_bar(brief.done, brief.total)
    lines = [
        voice.say("ask.task", task=brief.task),
        voice.say("ask.progress", bar=bar, number=brief.number, total=brief.total),
        voice.say("ask.agent", agent=brief.agent or voice.say("unstated")),
    ]
    if brief.work != brief.phase:  # else the title has said it
        lines.append(voice.say("ask.work", work=brief.work))
    for name, value in (("input", brief.input), ("output", brief.output)):
        if value:
            lines.append(voice.say(f"ask.{name}", value=value))
    lines += [
        voice.say("ask.type", type=brief.type or voice.say("unstated")),
        voice.say("ask.risk", risk=_risk(voice, brief)),
        voice.say("ask.restart.yes" if brief.restarts_gateway else "ask.restart.no"),
    ]
    if brief.previous:
        lines.append(voice.say("ask.previous", phase=brief.previous[0], result=brief.previous[1]))
    return Section(lines=tuple(lines))


def _risk(voice: Voice, brief: Brief) -> str:
    if brief.risk in ("high", "medium", "low", "critical"):
        return voice.say(f"risk.{brief.risk}")
    return brief.risk or voice.say("risk.critical" if brief.critical else "unstated")
