"""`gingham network`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from click import argument, option

from gingham.cli import options
from gingham.cli.loading import loading
from gingham.cli.options import PATH, Count
from gingham.cli.progress import stage


@click.command()
@argument("file", type=PATH)
@options.running
@option("--groups", "n_clusters", type=Count(), help="Default: chosen by the ICL.")
@option(
    "--directed/--undirected",
    default=None,
    help="Default: directed if some pairs are linked both ways and others one way.",
)
@option("--unweighted", is_flag=True, help="Ignore weights and repeats.")
@option(
    "--degree-correction/--no-degree-correction",
    "degree_corrected",
    default=None,
    help="Group nodes by whom they link to (the default), or also by how much, to find a core.",
)
@option("--family", metavar="NAME", help="Such as poisson. Default: chosen from the weights.")
@option("--nodes", type=PATH, metavar="FILE", help="Annotations: a line per node, with its name.")
@options.max_time
@options.reading
def network(file: Path, unweighted: bool, nodes: Path | None, **arguments: Any) -> None:
    """Find the groups of a network's nodes that link alike.

    FILE is an edge list (source, target and any weight), a square matrix, GraphML, GML or Pajek.
    Groups may be communities, the sides of a bipartite network, or any mixture.

    \b
    Examples:
      gingham network edges.tsv -o results
      gingham network emails.csv --directed --nodes staff.csv -o results
      gingham network adjacency.mtx --groups 2-10
    """
    with loading():
        from gingham import StochasticBlockModel
        from gingham._io import networks
        from gingham._io.edges import EdgeList
        from gingham._io.matrices import read_file
        from gingham._io.samples import SampleSheet
        from gingham._report.network.description import describe
        from gingham._report.network.nodes import Nodes
        from gingham.cli.inputs.matrices import take_reading
        from gingham.cli.inputs.samples import with_sheet
        from gingham.cli.run import running

    with running(arguments) as run:
        reading = take_reading(arguments)
        with stage(f"Reading {file.name}"):
            matrix = read_file(file, networks.network_options(reading, unweighted))
        if isinstance(matrix, EdgeList):
            if matrix.directed is not None:
                arguments.setdefault("directed", matrix.directed)
            matrix = networks.on_shared_nodes(matrix)
            if "directed" not in arguments and not networks.has_mutual_pairs(matrix.values):
                arguments["directed"] = False
                matrix.notes.append("found no pair listed both ways (--directed keeps their order)")
        if reading.transpose:
            matrix = matrix.transposed()
        if unweighted:
            matrix = networks.without_weights(matrix)
        model, others = StochasticBlockModel(**run.common, **arguments), []
        with stage("Finding groups"):
            model.fit(matrix)
        if nodes:
            matrix, given = with_sheet(matrix, SampleSheet.read(nodes, reading.encoding), ["row"])
            others.append(given)
        with stage("Describing the groups"):
            result = describe(Nodes(model, matrix), file.absolute().name, matrix.notes)
        result.inputs += others
        run.results[""] = result
