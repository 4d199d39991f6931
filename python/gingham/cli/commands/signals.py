"""`gingham signals`: its options and help."""

from __future__ import annotations

from typing import Any

import click
from click import FloatRange, IntRange, argument, option

from gingham.cli.commands import options, report_options
from gingham.cli.commands.options import PATH
from gingham.cli.loading import loading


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
@report_options.reading
def signals(**arguments: Any) -> None:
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
        from gingham.cli.analyses.signals.command import analyse
        from gingham.cli.run import run

    run(analyse, **arguments)
