"""`gingham demo`: its options and help."""

from __future__ import annotations

from typing import Any

import click

from gingham.cli.commands import options
from gingham.cli.loading import loading


@click.command()
@options.running
def demo(**arguments: Any) -> None:
    """Try all three analyses on simulated data.

    \b
    Examples:
      gingham demo
      gingham demo -o demo     # and a report for each
    """
    with loading():
        from gingham.cli.analyses.demo import analyse
        from gingham.cli.run import run

    run(analyse, **arguments)
