"""The `gingham` command. Each command imports its libraries only when it runs."""

from __future__ import annotations

import io
import sys
from typing import Any, NoReturn

import click

from gingham._base.advice import message_of
from gingham._core import VERSION
from gingham.cli import apply, bicluster, cocluster, demo, inspect, network, signals
from gingham.cli.flags import with_flags


class Program(click.Group):
    """Ends every failure that a user can cause in one line and a non-zero status."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # A name that the terminal cannot show is no reason to fail.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        kwargs["standalone_mode"] = False
        try:
            sys.exit(super().main(*args, **kwargs))
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
        except click.ClickException as error:
            fail(error.format_message(), error.exit_code)
        except click.Abort:
            fail("interrupted", 130)
        except MemoryError as error:
            fail(f"out of memory. {error}")
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except ValueError as error:
            fail(message_of(error))


def fail(message: str, status: int = 1) -> NoReturn:
    line = "".join(c for c in " ".join(with_flags(message).split()) if c.isprintable())
    click.echo(f"error: {line}", err=True)
    sys.exit(status)


@click.group(
    cls=Program,
    commands=[
        demo.demo,
        inspect.inspect,
        bicluster.bicluster,
        cocluster.cocluster,
        network.network,
        signals.signals,
        apply.apply,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, message="gingham %(version)s")
def main() -> None:
    """Find groups of rows that behave alike on groups of columns.

    \b
    Examples:
      gingham demo
      gingham inspect table.csv
      gingham bicluster expression.tsv -o results
      gingham cocluster counts.mtx.gz -o results
      gingham network edges.tsv -o results
      gingham signals faers_ascii_2024q1.zip -o results
    """
