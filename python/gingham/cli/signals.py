"""`gingham signals`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import Choice, FloatRange, IntRange, argument, option

from gingham.cli import options
from gingham.cli.loading import loading
from gingham.cli.options import PATH, Command
from gingham.cli.progress import stage

if TYPE_CHECKING:
    from gingham._report.result import Result
    from gingham.cli.inputs.reports import ReportFiles


def _column(axis: str) -> Callable[[Command], Command]:
    help_text = f"The {axis}s' column, by heading or number from 1. Repeatable."
    return option(f"--{axis}-column", multiple=True, metavar="NAME", help=help_text)


_reading = options.group(
    _column("report"),
    _column("drug"),
    _column("effect"),
    option("--separator", metavar="TEXT", help="Between the names in a cell, or none."),
    option("--roles", metavar="PS,SS", help="Keep only drugs in these roles: the suspects."),
    option("--by", type=Choice(["type", "name"]), help="VAERS: what a vaccine is. Default: type."),
    option(
        "--synonyms", type=PATH, metavar="FILE", help="Two columns: a name, and the name to use."
    ),
    option(
        "--stop", type=PATH, metavar="FILE", help="Names to leave out, one a line; * is any text."
    ),
    option("--table", is_flag=True, help="PATH is a table of counts, not reports."),
    option("--drugs", type=Choice(["rows", "columns"]), help="Where such a table has its drugs."),
    option("--part", metavar="NAME", help="The Excel sheet with such a table."),
    options.encoding,
)


@click.command()
@argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@options.running
@option("--drug", metavar="NAME", help="One drug's profile, with a forest plot and a trend.")
@option("--effect", metavar="NAME", help="One effect; with --drug, that pair's trend and cases.")
@option(
    "--against", multiple=True, metavar="NAME", help="Compare --drug with this drug. Repeatable."
)
@option("--where", multiple=True, metavar="TEST", help="A subgroup: sex=F, 'age<18'. Repeatable.")
@option("--serious", is_flag=True, help="Use only the serious reports.")
@option("--since", metavar="PERIOD", help="Lead with the signals new since 2023 or 2023Q2.")
@option(
    "--groups", type=PATH, metavar="FILE", help="Also test groups of terms: lines of group,term."
)
@option("--fdr", type=FloatRange(0, 1), metavar="X", help="False discovery rate. Default: 0.05.")
@option("--min-cases", type=IntRange(1), metavar="N", help="Never flag fewer. Default: 3.")
@option(
    "--min-ratio", type=FloatRange(1), metavar="X", help="The least rise sought. Default: 1.25."
)
@option(
    "--strata", metavar="A,B|none", help="Adjust for these. Default: age, sex and year if known."
)
@option("--count-duplicates", is_flag=True, help="Take probable duplicates as evidence too.")
@option("--interactions/--no-interactions", default=True, help="Also test pairs of drugs.")
@option(
    "--profiles/--no-profiles",
    default=None,
    help="Also group the reports, which takes longer. Default: unless --drug, --effect or --since.",
)
@options.max_time
@option(
    "--positives", type=PATH, metavar="FILE", help="Score the ranking on known drug,effect pairs."
)
@option("--negatives", type=PATH, metavar="FILE", help="Pairs known to be unrelated.")
@_reading
def signals(
    paths: list[Path],
    table: bool,
    interactions: bool,
    profiles: bool | None,
    max_time: float | None,
    **arguments: Any,
) -> None:
    """Rank drug-effect pairs, free of drugs that were merely taken alongside.

    PATH is FAERS quarters or VAERS years, zipped or not; listings of cases (text, Excel or
    openFDA's JSON); a drug file and an effect file with the columns report and name; or a folder
    that holds drug.csv and effect.csv.

    \b
    Examples:
      gingham signals faers_ascii_2024q1.zip faers_ascii_2024q2.zip --since 2024Q2 -o results
      gingham signals 2021VAERSData.zip --drug MMR --against VARCEL --where 'age<18' -o mmr
      gingham signals drug.csv effect.csv --serious --no-profiles --fdr 0.01
    """
    with loading():
        from gingham import pharmacovigilance as pv
        from gingham._base.words import count, some
        from gingham._report.signals import extras
        from gingham._report.signals.description import describe, describe_reports
        from gingham.cli.inputs.reports import ReportFiles
        from gingham.cli.inputs.scope import Scope
        from gingham.cli.run import running
        from gingham.pharmacovigilance._groups import add_groups
        from gingham.pharmacovigilance._periods import span_periods
        from gingham.pharmacovigilance._reports import locate

    with running(arguments) as run:
        files = ReportFiles.take(paths, arguments)
        if table:
            run.results[""] = _from_table(files, arguments)
            return
        scope, since = Scope.take(arguments), arguments.pop("since", None)
        references = files.references(
            arguments.pop("positives", None), arguments.pop("negatives", None)
        )
        if strata := arguments.get("strata"):
            arguments["strata"] = {"none": None, "auto": "auto"}.get(strata, strata.split(","))
        if "groups" in arguments:
            arguments["groups"] = files.pairs(arguments["groups"])
        with stage("Reading reports"):
            reports = files.reports()
        given = describe_reports(reports, files.name)
        reports, notes = scope.narrow(reports)
        grouped = add_groups(reports, arguments.get("groups"))
        given.notes += notes
        if grouped.unmatched:
            terms = count(len(grouped.unmatched), "term")
            given.notes.append(f"no report names {terms} of the groups: {some(grouped.unmatched)}")
        asked = scope.names(grouped.reports)

        with stage("Weighing pairs"):
            pairs = pv.detect_signals(
                reports,
                since=since,
                ignore=scope.against,
                verbose=run.common["verbose"],
                **arguments,
            )
        for kind, name in asked.items():
            pairs = pairs[pairs[kind] == name]
        comparators = reports.drug_names[locate(reports.drug_names, scope.against)]
        pairs.attrs.update(asked, comparators=comparators.tolist())
        result = describe(grouped.reports, pairs, given)
        result.settings |= files.settings | scope.settings
        if references:
            extras.add_score(result, pairs, references)
        if asked and len(pairs) and span_periods(reports.info):
            with stage("Following the first pair through time"):
                pair = pairs["drug"].iloc[0], pairs["effect"].iloc[0]
                extras.add_trend(
                    result, pv.trend(reports, *pair, ignore=scope.against, **arguments)
                )
        if interactions and not scope.against and reports.drugs.sum(1).max() > 1:
            with stage("Looking for interactions"):
                arguments.pop("min_cases", None)
                extras.add_interactions(result, pv.interactions(reports, **arguments), asked)
        if profiles or (profiles is None and not asked and not since):
            with stage("Grouping reports"):
                extras.add_profiles(result, pv.two_step(reports, max_time=max_time, **run.common))
        run.results[""] = result


def _from_table(files: ReportFiles, others: dict[str, Any]) -> Result:
    from gingham import pharmacovigilance as pv
    from gingham._base.words import count
    from gingham._report.result import Input
    from gingham._report.signals.description import describe

    if any(others.values()):
        raise ValueError("--table takes one file, and none of the options about reports")
    counts = files.counts()
    size = f"{count(counts.shape[0], 'drug')} x {count(counts.shape[1], 'effect')}"
    return describe(None, pv.disproportionality(counts), Input(files.name, size))
