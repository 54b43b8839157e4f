"""The one call that runs any estimator, built in or a user's, in a sweep or on a survey."""

from collections.abc import Sequence

from sweep.catalog.choices import Choice
from sweep.inference.adapters import adapter_for
from sweep.inference.groups import within_groups
from sweep.inference.networks import InferredNetworks, prevalent
from sweep.inference.samples import Batch, GeneratorFor, Samples
from sweep.study.settings import Inference


def infer_networks(
    tables: Sequence[Samples],
    choice: Choice,
    settings: Inference,
    generator_for: GeneratorFor,
    *,
    is_filtered: bool = False,
) -> InferredNetworks:
    """Return a network for each table. No table's bits depend on the other tables.

    Args:
        tables: They must have one shape, and either all have groups or none.
        choice: The estimator, with its options.
        settings: How to test pairs and call edges.
        generator_for: Gives the random generator for the table at a place in `tables`.
        is_filtered: Whether the caller has chosen the species to test. Otherwise those that are
            constant, or rarer than `settings.min_prevalence`, are not tested.
    """
    batch = Batch(tables, generator_for)
    if is_filtered:
        batch.usable[:] = True
    else:
        batch.usable &= prevalent(batch.profiles.mT, settings)

    adapter = adapter_for(choice, settings)
    if tables[0].groups is None:
        return adapter.estimate(batch)
    return within_groups(adapter, batch)
