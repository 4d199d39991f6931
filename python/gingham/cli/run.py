"""What every command does around its analysis: check the folder, collect warnings and report."""

from __future__ import annotations

import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gingham._base.runtime import thread_limit
from gingham._report import terminal
from gingham._report.folder.writing import PAGE, Folder
from gingham._report.result import Result
from gingham._report.words import readable
from gingham.cli.advice import in_flags
from gingham.cli.progress import stage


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
    destination = output and Folder(output, overwrite, _paths_among(arguments))
    if destination:
        destination.check()
    # The thread limit stands in for n_jobs, so that saved models do not depend on it.
    common = {"random_state": seed, "n_jobs": None, "verbose": sys.stderr.isatty()}
    # Options that were not given leave the library's defaults in force.
    given = {name: value for name, value in arguments.items() if value not in (None, ())}
    with thread_limit(jobs):
        with warnings.catch_warnings(record=True) as caught:
            found = analyse(common, **given)
        results: dict[str, Result] = found if isinstance(found, dict) else {"": found}
        for result in results.values():
            _complete(result, seed, [str(warning.message) for warning in caught])
        if destination:
            with stage(f"Writing {output}"):
                destination.write(results)
    for message in dict.fromkeys(m for result in results.values() for m in result.warnings):
        click.echo(f"warning: {readable(message)}", err=True)
    click.echo(_json(results) if as_json else _text(results, output))


def _paths_among(arguments: dict[str, Any]) -> list[Path]:
    groups = (value if isinstance(value, tuple) else [value] for value in arguments.values())
    return [item for group in groups for item in group if isinstance(item, Path)]


def _complete(result: Result, seed: int, caught: list[str]) -> None:
    result.settings = {"seed": seed} | result.settings
    result.warnings = list(map(in_flags, dict.fromkeys([*result.warnings, *caught])))
    result.remarks = list(map(in_flags, result.remarks))
    for given in result.inputs:
        given.notes = list(map(in_flags, given.notes))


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
    pages = ", ".join(str(output / name / PAGE) for name in results)
    return "\n\n".join([*parts, f"Wrote {pages}, with CSV files alongside."])
