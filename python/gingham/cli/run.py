"""What every command does around its analysis: check the folder, collect warnings and report."""

from __future__ import annotations

import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gingham.cli.report import folder, terminal
from gingham.cli.report.result import Result, readable


def run(
    analyse: Callable[..., Result | dict[str, Result]],
    *,
    output: Path | None,
    overwrite: bool,
    seed: int,
    jobs: int | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Call `analyse` with the options that were given, and show what it finds."""
    if jobs == 0:
        raise click.BadParameter("use 1 or more, or -1 for all cores", param_hint="--jobs")
    if output:
        folder.check_free(output, overwrite)
    common = {"random_state": seed, "n_jobs": jobs, "verbose": sys.stderr.isatty()}
    # Options that were not given leave the library's defaults in force.
    given = {name: value for name, value in arguments.items() if value not in (None, ())}
    with warnings.catch_warnings(record=True) as caught:
        found = analyse(common, **given)
    results: dict[str, Result] = found if isinstance(found, dict) else {"": found}
    messages = list(dict.fromkeys(str(warning.message) for warning in caught))
    for result in results.values():
        result.warnings, result.settings = messages, {"seed": seed} | result.settings
    if output:
        folder.write(results, output, overwrite)
    for message in messages:
        click.echo(f"warning: {readable(message)}", err=True)
    click.echo(_json(results) if as_json else _text(results, output))


def _json(results: dict[str, Result]) -> str:
    summaries = {name: result.summary() for name, result in results.items()}
    return json.dumps(summaries.get("", summaries), indent=2)


def _text(results: dict[str, Result], output: Path | None) -> str:
    parts = [
        (f"== gingham {name} ==\n\n" if name else "") + terminal.describe(result)
        for name, result in results.items()
    ]
    if output is None:
        return "\n\n".join([*parts, "Add -o DIR for CSV files, the saved model and a report."])
    pages = ", ".join(str(output / name / folder.PAGE) for name in results)
    return "\n\n".join([*parts, f"Wrote {pages}, with CSV files alongside."])
