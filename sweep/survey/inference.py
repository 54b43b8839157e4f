"""Inferring the network of a table that has been read, for the command and for Python alike."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from sweep.arrays import Array, Indices
from sweep.catalog.choices import Choice
from sweep.catalog.estimators import estimator_record
from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.inference.entry import infer_networks
from sweep.inference.networks import InferredNetworks
from sweep.inference.samples import Samples, rows_by_group
from sweep.inference.spread import Report, map_parts, using_threads
from sweep.pipeline.threads import one_blas_thread
from sweep.simulation.streams import stream
from sweep.survey.checks import missing_edges, table_cautions, unheeded_structure
from sweep.survey.choices import SurveyChoices, choose_estimator
from sweep.survey.result import UNGROUPED, SurveyNetwork


def infer_table(
    table: Table,
    choices: SurveyChoices,
    seed: int,
    groups: Sequence[str] | None = None,
    workers: int | None = None,
    report: Report = lambda *_: None,
) -> SurveyNetwork:
    """Return the network of a table, with notes on what was done and cautions about the result.

    Args:
        table: The table as it was read.
        choices: The samples, taxa, estimator and settings to use, from `choose`.
        seed: The seed of any random draws.
        groups: The name of each sample's group, if samples are to be compared only within groups.
        workers: The number of threads. By default there is one for each core.
        report: It is told of the progress.
    """
    _require_whole("seed", seed, least=0)
    if workers is not None:
        _require_whole("workers", workers, least=1)
    values = table.values[np.ix_(choices.samples, choices.taxa)]
    group_names = list(compress(groups or [UNGROUPED] * len(table.samples), choices.samples))
    numbers = {name: n for n, name in enumerate(dict.fromkeys(group_names))}
    group_numbers = np.array([numbers[name] for name in group_names])
    samples = Samples(values, choices.estimator_scale, groups=group_numbers)
    all_groups = dict(zip(numbers, rows_by_group(group_numbers), strict=True))
    used_groups = _large_enough(all_groups, choices)
    rows = list(used_groups.values())

    def network(estimator: Choice) -> InferredNetworks:
        generator = stream(int(seed), 0, 0, "a survey")
        return infer_networks(
            [samples], estimator, choices.settings, lambda _: generator, is_filtered=True
        )

    with one_blas_thread(), using_threads(lambda: workers or _cores(), report):
        if unadjusted_name := estimator_record(choices.estimator).unadjusted:
            both = [choices.estimator, choose_estimator(unadjusted_name)]
            found, unadjusted = map_parts(network, both, "Networks")
        else:
            found, unadjusted = network(choices.estimator), None
        sample_names = list(compress(table.samples, choices.samples))
        cautions = [*table.warnings, *table_cautions(values, sample_names, rows, choices)]
        if found.edge.any():
            cautions += unheeded_structure(values, rows, choices)

    sizes = {name: len(members) for name, members in used_groups.items()}
    cautions += missing_edges(found, choices, sum(sizes.values()))
    small_groups = [name for name in all_groups if name not in used_groups]
    notes = [*table.notes, *_left_out(table, choices, small_groups, found.association[0])]
    return SurveyNetwork(table, choices, int(seed), sizes, found, unadjusted, notes, cautions)


def _require_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} = {value!r} must be a whole number, of {least} or more")


def _cores() -> int:
    from dask.system import CPU_COUNT  # It heeds a container's limit too.

    return int(CPU_COUNT)


def _large_enough(groups: dict[str, Indices], choices: SurveyChoices) -> dict[str, Indices]:
    """Return the groups that have enough samples for the estimator. There must be one."""
    fewest = estimator_record(choices.estimator).fewest_samples(int(choices.taxa.sum()))
    large = {name: rows for name, rows in groups.items() if len(rows) >= fewest}
    if not large:
        what = "No group has" if len(groups) > 1 else "The table does not have"
        raise InputError(
            f"{what} the {fewest} usable samples that {choices.estimator.name} needs; use a "
            "coarser --group, or another estimator"
        )
    return large


def _left_out(
    table: Table, choices: SurveyChoices, small_groups: Sequence[str], association: Array
) -> list[str]:
    """Return sentences on the samples, taxa and groups that are not in the network."""
    notes = []
    if empty := list(compress(table.samples, ~choices.samples)):
        notes.append(
            f"{len(empty)} sample(s) have none of the taxa tested, and are left out: "
            f"{_first_few(empty)}."
        )
    if rare := int((~choices.taxa).sum()):
        least = choices.settings.min_prevalence
        under = f", or in under {least:.0%} of the samples" if least else ""
        notes.append(f"{rare:,} taxa are left out, as constant or seen only once{under}.")
    if small_groups:
        notes.append(
            f"{len(small_groups)} group(s) with too few samples are left out: "
            f"{_first_few(small_groups)}."
        )
    untested = int(np.isnan(association).all(axis=1).sum())
    if 0 < untested < len(association):
        notes.append(
            f"{untested:,} taxa are in no pair that {choices.estimator.name} could test, as "
            "happens if they keep in step with the samples' totals."
        )
    return notes


def _first_few(names: Sequence[str]) -> str:
    return ", ".join([*names[:5], "..."] if len(names) > 5 else names)
