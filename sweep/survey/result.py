"""The network of a survey, and the forms in which a user gets it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from sweep.arrays import Array
from sweep.catalog.estimators import CONTROLLED, estimator_record
from sweep.formats.tables.roles import as_options
from sweep.formats.tables.table import Table
from sweep.inference.networks import InferredNetworks
from sweep.study.settings import MAX_SPECIES
from sweep.survey.choices import SCALE_WORDS, SURVEY_SETTINGS, SurveyChoices

if TYPE_CHECKING:
    import xarray as xr

UNGROUPED = ""  # The name of the one group that all samples are in if no groups are given.


@dataclass(frozen=True)
class SurveyNetwork:
    """A network inferred from a user's table, with all there is to say of it.

    Attributes:
        table: The table as it was read.
        choices: The samples, taxa, estimator and settings that were used.
        seed: The seed of any random draws.
        groups: The number of samples in each group that was used, by its name.
        found: The one network, over the taxa that were tested.
        unadjusted: The network that is found with no allowance for hidden structure, if the
            estimator makes such an allowance.
        notes: Sentences on what was done with the table.
        cautions: Sentences on what makes the network doubtful.
    """

    table: Table
    choices: SurveyChoices
    seed: int
    groups: Mapping[str, int]
    found: InferredNetworks
    unadjusted: InferredNetworks | None
    notes: Sequence[str]
    cautions: Sequence[str]

    @property
    def taxa(self) -> list[str]:
        """The names of the taxa that were tested."""
        return list(compress(self.table.taxa, self.choices.taxa))

    @property
    def is_directed(self) -> bool:
        """Whether an edge says which taxon acts on which."""
        return estimator_record(self.choices.estimator).directed

    @cached_property
    def edges(self) -> dict[str, Array]:
        """The columns of a table of edges, with the best supported first.

        If edges are directed, the source acts on the target.
        """
        edge, names = self.found.edge[0], np.array(self.taxa, object)
        target, source = np.nonzero(edge if self.is_directed else np.tril(edge))
        columns = {"source": names[source], "target": names[target]}
        for name, matrix in self._matrices().items():
            columns["sign" if name == "edge" else name] = matrix[target, source]
        order = np.argsort(-columns["evidence"], kind="stable")
        return {name: column[order] for name, column in columns.items()}

    def _matrices(self) -> dict[str, Array]:
        """Return the (species, partner) results by name, in the order in which they are shown."""
        found = self.found
        names = ("association", "p_value", "q_value", "edge")
        matrices = {name: getattr(found, name)[0] for name in names}
        if found.stability is not None and np.isfinite(found.stability).any():
            matrices["stability"] = found.stability[0]
        matrices["evidence"] = found.evidence[0]
        if self.unadjusted:
            matrices["unadjusted"] = self.unadjusted.association[0]
        return matrices

    @property
    def error_control(self) -> str:
        """A sentence that says which error the edges are held to, and on what condition."""
        name, settings = self.choices.estimator.name, self.choices.settings
        assumes = estimator_record(self.choices.estimator).assumes
        gave_none = np.isnan(self.found.p_value).all() and np.isfinite(self.found.association).any()
        if assumes is None or gave_none:
            return f"None: {name} gives no p-values, and finds edges in unrelated taxa too."
        if settings.correction not in CONTROLLED:
            return f"None: the correction {settings.correction} holds no error rate."
        error = CONTROLLED[settings.correction].capitalize()
        return f"{error} is held at {100 * settings.level:g}%, if {assumes}."

    @property
    def structure(self) -> dict[str, float]:
        """The hidden structure that was allowed for. It is empty if the estimator sought none."""
        structure = None if self.found.structure is None else self.found.structure[0]
        if not (structure and self.unadjusted):
            return {}
        return {
            "gradients": structure.gradients,
            "gradients_share": structure.share,
            "inflation": structure.inflation,
            "effective_samples": round(sum(self.groups.values()) / structure.inflation),
            "edges_unadjusted": int(np.count_nonzero(self.unadjusted.edge)) // 2,
        }

    def explained_away(self, count: int) -> list[tuple[str, str, float]]:
        """Return the best supported pairs that are edges only if structure is not allowed for.

        Each is given as its two taxa and their unadjusted association.
        """
        if not self.unadjusted:
            return []
        is_lost = (self.unadjusted.edge[0] != 0) & (self.found.edge[0] == 0)
        pairs = np.argwhere(np.triu(is_lost))
        best = np.argsort(-self.unadjusted.evidence[0, *pairs.T], kind="stable")[:count]
        names, association = self.taxa, self.unadjusted.association[0]
        return [(names[a], names[b], float(association[a, b])) for a, b in pairs[best]]

    def summary(self) -> dict[str, Any]:
        """Return what was read, chosen and found, as strict JSON.

        `samples`, `taxa` and `total` are those of the table before anything was left out.
        """
        table, choices = self.table, self.choices
        estimator, plugin = estimator_record(choices.estimator), choices.estimator.plugin
        total = float(table.values.sum())
        return {
            "format": table.format,
            "samples": len(table.samples),
            "taxa": len(table.taxa),
            "total": int(total) if choices.scale == "counts" else total,
            "roles": {axis: dict(roles) for axis, roles in table.roles.items()},
            "values": SCALE_WORDS[choices.scale],
            "samples_used": sum(self.groups.values()),
            "taxa_tested": int(choices.taxa.sum()),
            "groups": {} if UNGROUPED in self.groups else dict(self.groups),
            "estimator": choices.estimator.name,
            "estimator_version": plugin.version if plugin else str(estimator.version),
            "options": dict(choices.estimator.options),
            **{name: getattr(choices.settings, name) for name in SURVEY_SETTINGS},
            "test": estimator.test(choices.settings.test),
            "seed": self.seed,
            "edges": len(self.edges["source"]),
            "error_control": self.error_control,
            **self.structure,
            "undecided": int(self.found.undecided.sum()),
            "notes": list(self.notes),
            "warnings": list(self.cautions),
        }

    def dataset(self, labels: Array | None = None) -> "xr.Dataset":
        """Return the results over (species, partner), with the summary as attributes.

        Taxa that were not tested are NaN, or are left out if there are very many taxa. Any `labels`
        replace the names of all the table's taxa.
        """
        import xarray as xr  # The command does without it, and it is slow to import.

        if labels is None:
            labels = np.array(self.table.taxa, object)
        is_shown = self.choices.taxa if len(labels) > MAX_SPECIES else np.ones(len(labels), bool)
        is_tested = self.choices.taxa[is_shown]
        cells = np.outer(is_tested, is_tested)

        dims = ("species", "partner")
        variables = {}
        for name, matrix in self._matrices().items():
            padded = np.full(cells.shape, 0 if name == "edge" else np.nan, matrix.dtype)
            padded[cells] = matrix.ravel()
            variables[name] = dims, padded
        coordinates: dict[str, Any] = dict.fromkeys(dims, labels[is_shown])
        for rank, names in self.table.taxonomy.items():
            name = "species_name" if rank == "species" else rank  # The dimension has that name.
            coordinates[name] = "species", np.array(names, object)[is_shown]
        # netCDF can hold neither a dict nor None.
        attributes = {k: v for k, v in self.summary().items() if not isinstance(v, dict | None)}
        attributes["roles"] = as_options(self.table.roles)
        return xr.Dataset(variables, coordinates, attributes)
