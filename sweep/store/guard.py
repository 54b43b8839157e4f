"""Making sure that what is read comes from the store that was opened.

Labels are read once and values much later, and meanwhile a path can come to mean another store.
"""

from dataclasses import dataclass, field

from sweep.errors import StoreError
from sweep.store.location import ID_FILE, Location
from sweep.store.manifest import Manifest, find_manifest

_REMEDY = "open it again with `sweep.open`, wherever it is now"


def stamps(location: Location) -> list[object]:
    """Return something quick to read that changes whenever a store or its study does."""
    return location.each(location.stamp, [ID_FILE, "zarr.json"])


@dataclass
class Guard:
    """What is known of a store that has been opened, to compare with what is there later."""

    location: Location
    manifest: Manifest
    store_id: int | None = None  # Without it, any store of the same results will do.
    approved: list[object] = field(default_factory=list)  # Its stamps when it last was the same.

    def require_same_store(self) -> None:
        """Raise unless the store is still there, and has at most grown."""
        if (now := stamps(self.location)) == self.approved:
            return
        store_id = self.location.store_id()
        manifest = find_manifest(self.location) if store_id else None
        if manifest is None:
            raise StoreError(
                f"{self.location} has been moved or deleted since it was opened; {_REMEDY}"
            )
        if self.store_id not in (None, store_id) or not _holds_all_of(manifest, self.manifest):
            raise StoreError(
                f"{self.location} has been replaced since it was opened, so its values no longer "
                f"go with the labels that were read then; {_REMEDY}"
            )
        self.approved = now


def _holds_all_of(later: Manifest, earlier: Manifest) -> bool:
    """Say whether each place in the earlier one's arrays means the same in the later one's."""
    for new, old in zip(_meanings(later), _meanings(earlier), strict=True):
        if new[: len(old)] != old:
            return False
    same_functions = set(earlier.study.plugins()) <= set(later.study.plugins())
    return same_functions and later.study.networks >= earlier.study.networks


def _meanings(manifest: Manifest) -> list[list[object]]:
    """List what the values depend on. Labels do not count, and each list may grow at its end."""
    study = manifest.study
    return [
        [manifest.model_version, study.seed, study.times, study.analyses, study.detail],
        [scenario.settings.key for scenario in study.scenarios],
        [manifest.contents.root_chunk, *manifest.blocks],
        [(method.estimator, method.version) for method in study.estimators],
    ]
