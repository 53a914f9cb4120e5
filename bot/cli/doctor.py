from collections.abc import Iterable

import click

from bot.cli.common import Duration, agent_option, current_settings, json_option, print_json
lazy from bot.logs import redact
lazy from bot.setup.console import Console
lazy from bot.setup.doctor import Doctor
lazy from bot.setup.seating import chosen_agent
lazy from cards.wording.setup import SetupVoice
lazy from handlers.checkup.finding import Finding, any_failed


@click.command()
@click.option("--tap", is_flag=True, help="Also send a real card, and wait for a tap and a word.")
@agent_option
@click.option("--wait", type=Duration(), default="2m", show_default=True, help="For that card.")
@click.option(
    "--listen",
    type=click.IntRange(0, 50),
    default=6,
    show_default=True,
    help="Seconds to listen for another program on a Telegram bot. 0: do not.",
)
@json_option
def doctor(tap: bool, agent: str | None, wait: float, listen: int, as_json: bool) -> None:
    """Check the bots, chats, approvers, tasks and team, and say how to mend each fault.

    Safe beside a running bot. The exit status is 1 after a failure, and 0 with warnings only.
    """
    settings = current_settings()
    console = Console(settings.team.voice, aside=as_json)
    agent = agent and chosen_agent(console, settings.team, agent)
    physician = Doctor(settings)
    findings: list[Finding] = []

    def note(new: Iterable[Finding]) -> None:
        for finding in new:
            findings.append(finding)
            console.show([] if as_json else [finding])

    if not as_json:
        console.say("doctor.running" if physician.running else "doctor.stopped")
    note(physician.examine(listen))
    if tap:
        note(physician.try_a_card(console, agent, wait))

    failed, levels = any_failed(findings), [finding.level for finding in findings]
    if as_json:
        checks = [_as_json(finding, console.voice) for finding in findings]
        print_json({"ok": not failed, "running": physician.running, "checks": checks})
    else:
        console.say(
            "doctor.sum", failures=levels.count("failure"), warnings=levels.count("warning")
        )
        if not (tap or failed):
            console.say("doctor.try_tap")
    raise SystemExit(int(failed))


def _as_json(finding: Finding, voice: SetupVoice) -> dict[str, str | None]:
    fix = finding.fix(voice)
    about = {"level": finding.level, "check": finding.check, "subject": finding.subject}
    return {**about, "text": redact(finding.text(voice)), "fix": fix and redact(fix)}
