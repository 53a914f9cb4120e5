"""`python -m benchmarks`: tables on standard output, and progress on standard error."""

import asyncio
import os
import resource
import signal
import sys
from pathlib import Path

import click

from benchmarks.chart import svg
from benchmarks.contenders.contender import ROOT
from benchmarks.report import markdown, preamble
from benchmarks.rounds import Options
from benchmarks.suites.driving import driving
from benchmarks.suites.growth import growth
from benchmarks.suites.peers import feishu, telegram
from benchmarks.suites.width.suite import width
from interop.openclaw import is_isolated

SUITES = {suite.__name__: suite for suite in (telegram, feishu, growth, width, driving)}


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--peer", type=click.Choice(["openclaw"]), help="Install it, and measure it too.")
@click.option("--quick", is_flag=True, help="Few rounds and small loads, to see that all runs.")
@click.option("--setup", "setups", multiple=True, help="Only columns with this in their name.")
@click.option("--row", "rows", multiple=True, help="Only rows with this in their name.")
@click.option("--chart", type=Path, help="Write an SVG here, such as docs/performance.svg.")
def main(
    suites: tuple[str, ...],
    peer: str | None,
    quick: bool,
    setups: tuple[str, ...],
    rows: tuple[str, ...],
    chart: Path | None,
) -> None:
    """Time phasegate beside floors and peers, in these suites or else in all."""
    if peer and not is_isolated():
        isolate = str(ROOT / "interop/isolate")
        os.execv(isolate, [isolate, sys.executable, *sys.orig_argv[1:]])
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # for waiting callers
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # to clean up

    click.echo(preamble(quick))
    tables = []
    for name in suites or SUITES:
        table = asyncio.run(SUITES[name](Options(quick, peer, setups, rows)))
        if table.samples:
            click.echo(markdown(table))
            tables.append(table)
    if chart:
        chart.write_text(svg(tables), encoding="utf-8")


main(prog_name="python -m benchmarks")
