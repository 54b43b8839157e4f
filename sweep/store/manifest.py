"""The manifest: the attributes of a store's root, from which its whole layout follows."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sweep.errors import InputError, SweepError
from sweep.store.contents import Contents, contents_of_format_1
from sweep.store.location import ID_FILE, Location
from sweep.study.study import Study, coordinate_name
from sweep.versions import FORMAT_VERSION, MODEL_VERSION

FORMAT = "glv-sweep"


@dataclass(frozen=True)
class Manifest:
    """All that a store says about itself.

    Attributes:
        study: The scenarios, networks and estimators of all the studies that were run into it.
        contents: Its variables, and how they are chunked.
        blocks: For each scenario, how many networks are computed and stored together.
        software: Each set of library versions that has written to it.
        model_version: The `MODEL_VERSION` under which its results were computed.
        format_version: The `FORMAT_VERSION` under which it was last laid out.
        laid_out: Whether the arrays' own metadata, which other programs read, agrees with this.
    """

    study: Study
    contents: Contents
    blocks: Sequence[int] = ()
    software: Sequence[Mapping[str, str]] = ()
    model_version: int = MODEL_VERSION
    format_version: int = FORMAT_VERSION
    laid_out: bool = False

    @cached_property
    def row_by_label(self) -> dict[str, int]:
        """The row of each scenario, by its label."""
        return {scenario.label: row for row, scenario in enumerate(self.study.scenarios)}

    @cached_property
    def rows_by_key(self) -> dict[str, list[int]]:
        """The rows of the scenarios that have the same settings, by those settings' key."""
        rows: dict[str, list[int]] = {}
        for row, scenario in enumerate(self.study.scenarios):
            rows.setdefault(scenario.settings.key, []).append(row)
        return rows

    def attributes(self) -> dict[str, Any]:
        """Return the manifest as strict JSON."""
        attributes = {
            "format": FORMAT,
            "format_version": self.format_version,
            "model_version": self.model_version,
            "software": list(self.software),
            "title": self.study.title,
            "axes": " ".join(map(coordinate_name, self.study.axes)),
            "study": self.study.to_json(),
            "blocks": list(self.blocks),
            "contents": self.contents.to_json(),
            "laid_out": self.laid_out,
        }
        return attributes | {"checksum": _checksum(attributes)}


def _checksum(attributes: Mapping[str, Any]) -> int:
    covered = [attributes[name] for name in ("study", "blocks", "contents") if name in attributes]
    return zlib.crc32(json.dumps(covered, sort_keys=True).encode())


def read_manifest(location: Location) -> Manifest:
    """Read the manifest of a store that must exist."""
    if not (location.is_remote or location.has_id_file()):
        for guess in (f"{location}.zarr", f"results/{location.name}.zarr"):
            if (other := Location.of(guess)).has_id_file():
                raise InputError(f"There is no store at {location}; did you mean {other}?")
    if manifest := find_manifest(location):
        return manifest
    raise InputError(f"There is no store at {location}; check the path, or `sweep run` a study")


def find_manifest(location: Location) -> Manifest | None:
    """Read the manifest, or return None if the place is free. Anything but a store is an error."""
    content, mark = location.each(location.read, ["zarr.json", ID_FILE])
    for _ in range(2):  # A run may be making the store: first its mark, and then its manifest.
        if content is not None and mark is not None:
            break
        if location.is_vacant():
            return None
        content, mark = location.read("zarr.json"), location.read(ID_FILE)

    attributes = _our_attributes(content)
    if mark is None and not attributes:
        raise InputError(f"{location} holds something that is not a sweep store; use another path")
    if mark is None:
        raise InputError(
            f"{location} is not a sweep store, as it has no file {ID_FILE}. If xarray saved it, "
            "open it with xarray; if that file was deleted, make an empty one in its place"
        )
    if content is None:
        raise SweepError(
            f"{location} has results, but has lost the zarr.json that says what they are; "
            "restore it, or use another --store"
        )
    if not attributes:
        raise SweepError(f"{location}/zarr.json is damaged; restore it, or use another --store")
    if (version := attributes.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{location} has format version {version}, and this program reads versions up to "
            f"{FORMAT_VERSION}; upgrade glv-sweep"
        )
    try:
        return _parse(attributes)
    except (LookupError, TypeError, ValueError) as error:
        raise SweepError(
            f"{location}/zarr.json is damaged, or is from a later version ({error!r}); "
            "restore it, or upgrade glv-sweep"
        ) from error


def _our_attributes(content: bytes | None) -> Any:
    """Return the attributes in a zarr.json, or None unless they are those of a sweep store."""
    try:
        attributes = json.loads(content or "")["attributes"]
        return attributes if attributes["format"] == FORMAT else None
    except (LookupError, TypeError, ValueError):
        return None


def _parse(attributes: Mapping[str, Any]) -> Manifest:
    if attributes["checksum"] != _checksum(attributes):
        raise ValueError("its study does not match its checksum")
    study = Study.from_json(attributes["study"])
    if attributes["format_version"] == 1:
        contents = contents_of_format_1(study)
    else:
        contents = Contents.from_json(attributes["contents"])
    as_they_are = ("blocks", "software", "model_version", "format_version", "laid_out")
    return Manifest(study, contents, **{name: attributes[name] for name in as_they_are})
