"""The network of a table that has been read, and all there is to say of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sweep.arrays import Array, Indices
from sweep.catalog.choices import Choice
from sweep.catalog.estimators import CONTROLLED, record
from sweep.errors import InputError
from sweep.formats.tables.roles import as_options
from sweep.formats.tables.table import Table
from sweep.inference import networks
from sweep.inference.spread import Report, each, spreading
from sweep.pipeline.threads import one_blas_thread
from sweep.simulation.streams import stream
from sweep.study.settings import MAX_SPECIES
from sweep.survey.checks import cautions, unheeded_structure, why_so_few
from sweep.survey.choices import FEWEST_SAMPLES, WORDS, Choices, choose_estimator

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Inferred:
    table: Table
    choices: Choices
    seed: int
    groups: Mapping[str, int]  # The samples in each that was used.
    found: networks.Networks  # Of the taxa tested.
    unadjusted: networks.Networks | None  # What is found with no allowance for hidden structure.
    notes: Sequence[str]
    cautions: Sequence[str]

    @property
    def taxa(self) -> list[str]:
        return [
            name
            for name, is_kept in zip(self.table.taxa, self.choices.taxa, strict=True)
            if is_kept
        ]

    @property
    def is_directed(self) -> bool:
        return record(self.choices.estimator).directed

    @cached_property
    def edges(self) -> dict[str, Array]:
        """The best supported first. If they are directed, the source acts on the target."""
        edge, names = self.found.edge[0], np.array(self.taxa, object)
        target, source = np.nonzero(edge if self.is_directed else np.tril(edge))
        columns = {"source": names[source], "target": names[target]}
        columns |= {name: values[target, source] for name, values in self._matrices().items()}
        order = np.argsort(-columns["evidence"], kind="stable")
        return {name.replace("edge", "sign"): column[order] for name, column in columns.items()}

    def _matrices(self) -> dict[str, Any]:
        parts = {
            name: getattr(self.found, name)
            for name in ("association", "p_value", "q_value", "edge")
        }
        if self.found.stability is not None and np.isfinite(self.found.stability).any():
            parts["stability"] = self.found.stability
        parts["evidence"] = self.found.evidence
        if self.unadjusted:
            parts["unadjusted"] = self.unadjusted.association
        return {name: values[0] for name, values in parts.items()}

    @property
    def error_control(self) -> str:
        """Say, in a sentence, which error the edges are held to, and on what condition."""
        name, settings = self.choices.estimator.name, self.choices.settings
        assumes, error = record(self.choices.estimator).assumes, CONTROLLED.get(settings.correction)
        gave_none = np.isnan(self.found.p_value).all() and np.isfinite(self.found.association).any()
        if assumes is None or gave_none:
            return f"None: {name} gives no p-values, and finds edges in unrelated taxa too."
        if error is None:
            return f"None: the correction {settings.correction} holds no error rate."
        return f"{error.capitalize()} is held at {100 * settings.level:g}%, if {assumes}."

    @property
    def structure(self) -> dict[str, float]:
        """Give what was found among the samples and allowed for, if the estimator looks for it."""
        found = self.found.structure[0] if self.found.structure else None
        if not (found and self.unadjusted):
            return {}
        return {
            "gradients": found.gradients,
            "gradients_share": found.share,
            "inflation": found.inflation,
            "effective_samples": round(sum(self.groups.values()) / found.inflation),
            "edges_unadjusted": int(np.count_nonzero(self.unadjusted.edge)) // 2,
        }

    def explained_away(self, count: int) -> list[tuple[str, str, float]]:
        """List the best supported pairs that are edges only if structure is not allowed for."""
        if not self.unadjusted:
            return []
        first, second = np.nonzero(np.triu(self.unadjusted.edge[0] * (self.found.edge[0] == 0)))
        best = np.argsort(-self.unadjusted.evidence[0, first, second], kind="stable")[:count]
        names, association = self.taxa, self.unadjusted.association[0]
        return [
            (names[a], names[b], float(association[a, b]))
            for a, b in zip(first[best], second[best], strict=True)
        ]

    def summary(self) -> dict[str, Any]:
        """As strict JSON. The first counts are of the table as it was read."""
        table, choices, estimator = self.table, self.choices, record(self.choices.estimator)
        total, plugin = float(table.values.sum()), choices.estimator.plugin
        return {
            "format": table.format,
            "samples": len(table.samples),
            "taxa": len(table.taxa),
            "total": int(total) if choices.scale == "counts" else total,
            "roles": {axis: dict(roles) for axis, roles in table.roles.items()},
            "values": WORDS[choices.scale],
            "samples_used": sum(self.groups.values()),
            "taxa_tested": int(choices.taxa.sum()),
            "groups": dict(self.groups) if "" not in self.groups else {},
            "estimator": choices.estimator.name,
            "estimator_version": plugin.version if plugin else str(estimator.version),
            "options": dict(choices.estimator.options),
            **vars(choices.settings),
            "test": estimator.test(choices.settings.test) if estimator.tests else "its own",
            "seed": self.seed,
            "edges": len(self.edges["source"]),
            "error_control": self.error_control,
            **self.structure,
            "undecided": int(self.found.undecided.sum()),
            "notes": list(self.notes),
            "warnings": list(self.cautions),
        }

    def dataset(self, labels: Array | None = None) -> "xr.Dataset":
        """`labels` stand for the names of all the table's taxa."""
        import xarray as xr

        dims, is_tested = ("species", "partner"), self.choices.taxa
        labels = np.array(self.table.taxa, object) if labels is None else labels
        ranks = {
            # The dimension has taken the name "species".
            "species_name" if rank == "species" else rank: np.array(names, object)
            for rank, names in self.table.taxonomy.items()
        }
        if len(labels) > MAX_SPECIES:
            ranks = {rank: names[is_tested] for rank, names in ranks.items()}
            labels, is_tested = labels[is_tested], is_tested[is_tested]
        variables = {}
        for name, part in self._matrices().items():
            whole = np.full((len(labels),) * 2, 0 if name == "edge" else np.nan, part.dtype)
            whole[np.outer(is_tested, is_tested)] = part.ravel()
            variables[name] = dims, whole
        plain = {k: v for k, v in self.summary().items() if not isinstance(v, dict | None)}
        plain["roles"] = as_options(self.table.roles)  # netCDF cannot hold a dict.
        dataset = xr.Dataset(variables, dict.fromkeys(dims, labels), plain)
        return dataset.assign_coords({rank: ("species", names) for rank, names in ranks.items()})


def infer_table(
    table: Table,
    choices: Choices,
    seed: int = 0,
    groups: Sequence[str] | None = None,
    workers: int | None = None,
    report: Report = lambda *_: None,
) -> Inferred:
    for name, value, least in (
        ("seed", seed, 0),
        ("workers", 1 if workers is None else workers, 1),
    ):
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"{name} = {value!r} must be a whole number, of {least} or more")
    notes = [*table.notes, *_left_out(table, choices)]
    members, small = _members(
        np.array(groups or [""] * len(table.samples))[choices.samples], choices
    )
    if small:
        notes.append(f"{len(small)} group(s) with too few samples are left out: {_few(small)}.")
    values = table.values[np.ix_(choices.samples, choices.taxa)]
    settings = replace(choices.settings, min_prevalence=0)  # That has been applied.

    def network(estimator: Choice) -> networks.Networks:
        generator = stream(int(seed), 0, 0, "a survey")
        return networks.infer_within(
            values, [*members.values()], estimator, settings, generator, choices.estimator_scale
        )

    with one_blas_thread(), spreading(lambda: workers or _cores(), report):
        if plain := record(choices.estimator).unadjusted:
            both = [choices.estimator, choose_estimator(plain)]
            found, unadjusted = each(network, both, "Networks")
        else:
            found, unadjusted = network(choices.estimator), None
        samples = [
            name for name, is_used in zip(table.samples, choices.samples, strict=True) if is_used
        ]
        used, fewest = sum(map(len, members.values())), record(choices.estimator).fewest_species
        warnings = [*table.warnings, *cautions(values, samples, [*members.values()], choices)]
        if found.edge.any():
            warnings += unheeded_structure(values, [*members.values()], choices)
    if 0 < (untested := int(np.isnan(found.association[0]).all(axis=1).sum())) < values.shape[1]:
        notes.append(
            f"{untested:,} taxa are in no pair that {choices.estimator.name} could test, as "
            "happens if they keep in step with the samples' totals."
        )
    warnings += why_so_few(found, choices, used, fewest)
    sizes = {name: len(some) for name, some in members.items()}
    return Inferred(table, choices, int(seed), sizes, found, unadjusted, notes, warnings)


def _few(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + ", ..." * (len(names) > 5)


def _cores() -> int:
    from dask.system import CPU_COUNT  # It heeds a container's limit too.

    return int(CPU_COUNT)


def _left_out(table: Table, choices: Choices) -> list[str]:
    notes = []
    if (empty := np.flatnonzero(~choices.samples)).size:
        names = _few([table.samples[n] for n in empty.tolist()])
        notes.append(
            f"{len(empty)} sample(s) have none of the taxa tested, and are left out: {names}."
        )
    if rare := int((~choices.taxa).sum()):
        least = choices.settings.min_prevalence
        under = f", or in under {least:.0%} of the samples" * bool(least)
        notes.append(f"{rare:,} taxa are left out, as constant or seen only once{under}.")
    return notes


def _members(groups: np.ndarray, choices: Choices) -> tuple[dict[str, Indices], list[str]]:
    """The samples of each group that is large enough, and the names of the others."""
    fewest = FEWEST_SAMPLES
    if record(choices.estimator).needs_more_hosts_than_species:
        fewest = max(fewest, int(choices.taxa.sum()) + 1)
    members = {str(name): np.flatnonzero(groups == name) for name in dict.fromkeys(groups)}
    small = [name for name in members if len(members[name]) < fewest]
    if len(small) == len(members):
        what = "No group has" if len(members) > 1 else "The table does not have"
        raise InputError(
            f"{what} the {fewest} usable samples that {choices.estimator.name} needs; use a "
            "coarser --group, or another estimator"
        )
    return {name: some for name, some in members.items() if name not in small}, small
