"""The options that say how to read adverse-event reports."""

from click import Choice, option

from gingham.cli.commands import options
from gingham.cli.commands.options import PATH

reading = options.group(
    option("--roles", metavar="PS,SS", help="FAERS: keep only drugs in these roles."),
    option("--by", type=Choice(["type", "name"]), help="VAERS: what a vaccine is. Default: type."),
    option(
        "--synonyms", type=PATH, metavar="FILE", help="Two columns: a name, and the name to use."
    ),
    option("--stop", type=PATH, metavar="FILE", help="Names to leave out, one a line."),
    option("--table", is_flag=True, help="PATH is a published table of counts, not reports."),
    options.encoding,
)
