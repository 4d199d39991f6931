"""Run the benchmarks, print their tables and, on request, put them in the manual."""

from __future__ import annotations

import importlib
import re
from pathlib import Path

import click
import pandas as pd

HERE = Path(__file__).parent
TOPICS = sorted(path.stem for path in HERE.glob("[!_]*.py"))


def cell(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else str(value)


def markdown(table: pd.DataFrame) -> str:
    lines = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def write_to_manual(title: str, text: str) -> None:
    marked = re.compile(rf"(<!-- table: {re.escape(title)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in HERE.parent.glob("docs/*.md"):
        new, found = marked.subn(lambda m: f"{m[1]}{text}\n{m[2]}", page.read_text("utf-8"))
        if found:
            page.write_text(new, "utf-8")


@click.command()
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of real data, laid out as docs/benchmarks.md describes.",
)
@click.option("--write", is_flag=True, help="Replace the tables in docs/.")
def main(topics: tuple[str, ...], data: Path | None, write: bool) -> None:
    """Time gingham beside the peers that are installed. Without TOPICS, run them all."""
    for topic in topics or TOPICS:
        for title, table in importlib.import_module(f"benches.{topic}").run(data):
            text = markdown(table)
            click.echo(f"\n{title}\n\n{text}")
            if write:
                write_to_manual(title, text)


if __name__ == "__main__":
    main()
