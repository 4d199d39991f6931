"""From a table's cells to its plain model: its family, prior and margins."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gingham._blocks.batches import Design, batch_effects, family_for_batches
from gingham._blocks.cleaning import Within
from gingham._blocks.data.contents import Contents
from gingham._blocks.families import Bernoulli, Ordinal, Poisson, family_named
from gingham._blocks.families.choice import Choice, choose_family
from gingham._blocks.margins import with_margins
from gingham._blocks.table import Cleaning, Table, TableSettings


def describe(contents: Contents, settings: TableSettings, design: Design | None = None) -> Table:
    if not contents.profile.observed:
        raise ValueError("every cell of the table is missing")
    if settings.family == "auto":
        choice = choose_family(contents)
        sparse = 10 * contents.profile.non_zero < contents.profile.observed
        if choice.family is Bernoulli and sparse and settings.knows_rows and settings.margins:
            # Without margins, the columns would cluster by how common they are, not by label.
            choice = Choice(Poisson)
    else:
        choice = Choice(family_named(settings.family))
    if design:
        choice = choice._replace(
            family=family_for_batches(choice.family, settings.family != "auto")
        )
    cleaning: Cleaning | None = Within(*choice.within) if choice.within else None
    given, contents = contents, cleaning.applied(contents) if cleaning else contents
    choice.family.check(contents.profile, fitting=True)
    if design:
        cleaning = batch_effects(contents, choice.family, design, cleaning)
        contents = cleaning.applied(given)
    contents = replace(contents, rows=contents.rows.compacted(contents.profile.fits_bytes))
    family = choice.family.for_table(contents)
    if not isinstance(settings.prior, str):
        family = replace(family, prior=_numbers(settings.prior))
    if isinstance(family, Ordinal):
        cleaning = Within(family.levels[0], family.levels[-1])
    model = contents.model(family)
    if isinstance(family, Poisson):
        if settings.dispersion != "auto":
            model = model.with_settings(dispersion=float(settings.dispersion))
        if settings.margins:
            model = with_margins(contents.rows, model)
    return Table.unadjusted(contents, cleaning, settings, model)


def _numbers(prior: Any) -> tuple[float, ...]:
    try:
        return tuple(np.asarray(prior, dtype=float).ravel().tolist())
    except (TypeError, ValueError):
        raise ValueError(f"block_prior must be 'auto' or numbers, got {prior!r}") from None


def notes(table: Table) -> list[str]:
    """What was chosen for a table, in sentences."""
    family, adjustment = table.plain.family, table.view.adjustment
    sentences = [f"The cells follow the {family.name} family."]
    if strays := table.contents.set_aside:
        sentences.append(f"Took {strays:,} stray {'cell' if strays == 1 else 'cells'} as missing.")
    if table.cleaning and (note := table.cleaning.note()):
        sentences.append(note)
    if adjustment:
        sentences.append(adjustment.note())
    elif family.settings.get("dispersion", 1) != 1:
        sentences.append(f"The variance is {family.settings['dispersion']:.3g} times the mean.")
    return sentences
