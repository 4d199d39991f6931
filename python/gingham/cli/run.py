"""What every command does around its analysis: check the folder, collect warnings and report."""

from __future__ import annotations

import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from gingham._base.advice import message_of
from gingham._base.runtime import thread_limit
from gingham._base.words import readable
from gingham._report import terminal
from gingham._report.folder.writing import PAGE, Folder
from gingham._report.result import Result
from gingham.cli.flags import with_flags
from gingham.cli.progress import stage


@dataclass
class Run:
    #: The parameters that every estimator is given.
    common: dict[str, Any]
    #: What the command found, by the subfolder that it goes to; "" is the folder itself.
    results: dict[str, Result] = field(default_factory=dict)


@contextmanager
def running(arguments: dict[str, Any]) -> Iterator[Run]:
    """Checks the output folder, and then writes and prints the results that the block leaves.

    It removes the options of `options.running` from `arguments`. It also removes those that were
    not given, so that the library's defaults stay in force.
    """
    output, overwrite, seed, jobs, as_json = map(
        arguments.pop, ("output", "overwrite", "seed", "jobs", "as_json")
    )
    for name in [name for name, value in arguments.items() if value in (None, ())]:
        del arguments[name]
    if jobs == 0:
        raise click.BadParameter("use 1 or more, or -1 for all cores", param_hint="--jobs")
    destination = output and Folder(output, overwrite, _input_paths())
    if destination:
        destination.check()
    # The thread limit stands in for n_jobs, so that saved models do not depend on it.
    run = Run({"random_state": seed, "n_jobs": None, "verbose": sys.stderr.isatty()})
    with thread_limit(jobs):
        with warnings.catch_warnings(record=True) as caught:
            yield run
        for result in run.results.values():
            _complete(result, seed, [_text_of(warning.message) for warning in caught])
        # Large files take a while to write, and someone at a terminal can read meanwhile.
        is_early = bool(destination) and sys.stdout.isatty() and not as_json
        if is_early:
            click.echo(_findings(run.results), nl=False)
        if destination:
            with stage(f"Writing {output}"):
                destination.write(run.results)
    for message in dict.fromkeys(m for result in run.results.values() for m in result.warnings):
        click.echo(f"warning: {readable(message)}", err=True)
    if as_json:
        click.echo(_json(run.results))
    else:
        click.echo(("" if is_early else _findings(run.results)) + _files(run.results, output))


def _input_paths() -> list[Path]:
    given = (v for name, v in click.get_current_context().params.items() if name != "output")
    groups = (value if isinstance(value, tuple) else [value] for value in given)
    return [item for group in groups for item in group if isinstance(item, Path)]


def _text_of(warning: Warning | str) -> str:
    return message_of(warning) if isinstance(warning, Warning) else warning


def _complete(result: Result, seed: int, caught: list[str]) -> None:
    result.settings = {"seed": seed} | result.settings
    result.warnings = list(map(with_flags, dict.fromkeys([*result.warnings, *caught])))
    result.remarks = list(map(with_flags, result.remarks))
    for given in result.inputs:
        given.notes = list(map(with_flags, given.notes))


def _json(results: dict[str, Result]) -> str:
    summaries = {name: result.summary() for name, result in results.items()}
    return json.dumps(summaries.get("", summaries), indent=2)


def _findings(results: dict[str, Result]) -> str:
    return "".join(
        (f"== gingham {name} ==\n\n" if name else "") + terminal.describe(result) + "\n\n"
        for name, result in results.items()
    )


def _files(results: dict[str, Result], output: Path | None) -> str:
    if output is None:
        return "Add -o DIR for CSV files, the saved model and a report."
    pages = ", ".join(str(output / name / PAGE) for name in results)
    return f"Wrote {pages}, with CSV files alongside."
