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
    option("--roles", metavar="PS,SS", help="Test only drugs in these roles; adjust for all."),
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
@option("--drug", multiple=True, metavar="NAME", help="One drug's dossier. Repeat it for a class.")
@option("--effect", multiple=True, metavar="NAME", help="Test only this effect. Repeatable.")
@option(
    "--against", multiple=True, metavar="NAME", help="Compare --drug with this drug. Repeatable."
)
@option("--where", multiple=True, metavar="TEST", help="A subgroup: sex=F, 'age<18'. Repeatable.")
@option("--serious", is_flag=True, help="Use only the serious reports.")
@option("--since", metavar="PERIOD", help="Lead with the signals new since 2023 or 2023Q2.")
@option(
    "--groups", type=PATH, metavar="FILE", help="Also test groups of terms: lines of group,term."
)
@option("--meddra", type=PATH, metavar="FOLDER", help="Your MedDRA files, for organ classes.")
@option(
    "--level",
    type=Choice(["hlt", "hlgt", "soc", "smq-narrow", "smq-broad"]),
    help="Also test MedDRA's groups of terms at this level.",
)
@option("--known", type=PATH, metavar="FILE", help="Reactions to set aside: terms, or drug,effect.")
@option("--fdr", type=FloatRange(0, 1), metavar="X", help="False discovery rate. Default: 0.05.")
@option("--min-cases", type=IntRange(1), metavar="N", help="Never flag fewer. Default: 3.")
@option(
    "--min-ratio", type=FloatRange(1), metavar="X", help="The least rise sought. Default: 1.25."
)
@option(
    "--strata",
    metavar="A,B|none",
    help="Adjust for these. Default: age, sex, year, reporter and country, if known.",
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
@option("--all-lines", is_flag=True, help="Write tables too long for a spreadsheet whole.")
@_reading
def signals(
    paths: list[Path],
    table: bool,
    interactions: bool,
    profiles: bool | None,
    max_time: float | None,
    all_lines: bool,
    **arguments: Any,
) -> None:
    """Rank drug-effect pairs, free of drugs that were merely taken alongside.

    PATH is FAERS quarters or VAERS years, zipped or not; listings of cases (text, Excel or
    openFDA's JSON); a drug file and an effect file with the columns report and name; or a folder
    that holds drug.csv and effect.csv. The reports.gingham of an earlier run may come first.

    \b
    Examples:
      gingham signals faers_ascii_2024q1.zip faers_ascii_2024q2.zip --since 2024Q2 -o results
      gingham signals results/reports.gingham faers_ascii_2024q3.zip --since 2024Q3 -o q3
      gingham signals q3/reports.gingham --drug lipitor --roles PS --meddra MedAscii -o dossier
      gingham signals 2021VAERSData.zip --drug MMR --against VARCEL --where 'age<18' -o mmr
      gingham signals drug.csv effect.csv --serious --no-profiles --fdr 0.01
    """
    with loading():
        from gingham import pharmacovigilance as pv
        from gingham._report.signals import dossier, extras
        from gingham._report.signals.description import describe, describe_reports
        from gingham.cli.inputs.reports import ReportFiles
        from gingham.cli.inputs.scope import Scope
        from gingham.cli.run import running
        from gingham.pharmacovigilance._study import Study

    has_output = arguments["output"] is not None
    with running(arguments) as run:
        files = ReportFiles.take(paths, arguments)
        if table:
            run.results[""] = _from_table(files, arguments, all_lines)
            return
        scope, meddra = Scope.take(arguments), arguments.pop("meddra", None)
        references = files.references(
            arguments.pop("positives", None), arguments.pop("negatives", None)
        )
        options = _model_options(files, meddra, arguments)
        organs = files.meddra(meddra, "soc") if meddra else None
        with stage("Reading reports"):
            everything = files.reports()
        reports, steps = scope.narrow(everything)
        study = Study(reports, scope.drug, scope.effect, scope.against, options)
        given = describe_reports(everything, files.name)
        given.notes += dossier.notes_on(study, len(everything), steps)

        with stage("Weighing pairs"):
            findings = study.findings(organs, run.common["verbose"])
        pairs = findings.pairs
        result = describe(study.reports, pairs, given, findings.episodes, all_lines=all_lines)
        result.settings |= files.settings | scope.settings
        if references:
            extras.add_score(result, pairs, references)
        if (scope.drug or scope.effect) and len(pairs) and study.is_dated:
            with stage("Following the first pair through time"):
                extras.add_trend(
                    result, study.trend(pairs["drug"].iloc[0], pairs["effect"].iloc[0])
                )
        if interactions and not scope.against and reports.all_drugs().table.sum(1).max() > 1:
            with stage("Looking for interactions"):
                extras.add_interactions(result, study.interactions())
        if len(scope.drug) > 1:
            with stage("Weighing each member of the class"):
                dossier.add_members(result, pairs, study.members())
        if scope.drug and has_output:
            with stage("Compiling the dossier"):
                dossier.add_dossier(result, study, pairs, everything, steps, organs)
        if profiles or (
            profiles is None and not (scope.drug or scope.effect or "since" in options)
        ):
            with stage("Grouping reports"):
                extras.add_profiles(result, pv.two_step(reports, max_time=max_time, **run.common))
        if not files.are_as_saved:
            result.models["reports"] = everything
        run.results[""] = result


def _model_options(
    files: ReportFiles, meddra: Path | None, arguments: dict[str, Any]
) -> dict[str, Any]:
    """The options that are left, as `detect_signals` takes them."""
    options = dict(arguments)
    if strata := options.get("strata"):
        options["strata"] = {"none": None, "auto": "auto"}.get(strata, strata.split(","))
    options["groups"] = files.groups(options.get("groups"), meddra, options.pop("level", None))
    if "known" in options:
        options["known"] = files.known(options["known"])
    return options


def _from_table(files: ReportFiles, others: dict[str, Any], all_lines: bool) -> Result:
    from gingham import pharmacovigilance as pv
    from gingham._base.words import count
    from gingham._report.result import Input
    from gingham._report.signals.description import describe

    if any(others.values()):
        raise ValueError("--table takes one file, and none of the options about reports")
    counts = files.counts()
    size = f"{count(counts.shape[0], 'drug')} x {count(counts.shape[1], 'effect')}"
    if counts.index.name != "drug":
        size = f"{count(len(counts), 'two-by-two table')} of a, b, c and d"
    return describe(
        None, pv.disproportionality(counts), Input(files.name, size), all_lines=all_lines
    )
