"""The roles that a table's rows and columns can have, and those that the user gives them."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from sweep.catalog.values import suggest
from sweep.errors import InputError
from sweep.formats.tables.messages import short_list

NAME = "name"  # It names the rows of a wide table.
SAMPLE = "sample"  # It names the samples of a long table.
TAXON = "taxon"  # It names the taxa of a long table.
TAXONOMY = "taxonomy"
METADATA = "metadata"
ABUNDANCE = "abundance"
SUMMARY = "summary"  # It is worked out from the abundances, as a total is, and so is left out.
ROLES = (NAME, SAMPLE, TAXON, TAXONOMY, METADATA, ABUNDANCE, SUMMARY)

# Under "columns" and "rows", this has the role of each label that is not plainly of abundances.
Roles = dict[str, dict[str, str]]


def parse_roles(options: Iterable[str] | None) -> dict[str, str]:
    """Turn options like "pH=metadata" into a dict. A name may have = in it."""
    roles = {}
    for option in options or ():
        name, equals, role = option.rpartition("=")
        if not equals:
            raise InputError(f"--role {option} must be NAME=ROLE, such as --role pH=metadata")
        roles[name.strip()] = role.strip().lower()
    return roles


def as_options(roles: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Return the roles of both columns and rows, each as NAME=ROLE."""
    return [f"{label}={role}" for by_label in roles.values() for label, role in by_label.items()]


def describe_roles(roles: Roles) -> list[str]:
    """Return a sentence on the roles of the columns and one on the rows', where there are any."""
    sentences = []
    for axis, by_label in roles.items():
        if not by_label:
            continue
        parts = []
        for role in ROLES:
            if labels := [label for label in by_label if by_label[label] == role]:
                parts.append(f"{role}: {short_list(labels)}")
        if ABUNDANCE not in by_label.values():
            parts.append(f"{ABUNDANCE}: the rest")
        sentences.append(f"Roles of the {axis} (--role changes them): {'; '.join(parts)}.")
    return sentences


class UserRoles:
    """The roles that the user gave, by label or by a pattern such as *_frac."""

    def __init__(self, roles: Mapping[str, str] | None) -> None:
        if roles is not None and not isinstance(roles, Mapping):
            raise InputError('roles must be a dict by label, such as {"pH": "metadata"}')
        self.by_label = {str(name): role for name, role in (roles or {}).items()}
        for name, role in self.by_label.items():
            if role not in ROLES:
                raise InputError(
                    f"{role!r}, given for {name!r}, is no role; give one of {', '.join(ROLES)}"
                )

    def role_of(self, label: str) -> str | None:
        """Return the role that the user gave to a row or column, or None if they gave it none."""
        if label in self.by_label:
            return self.by_label[label]
        for pattern, role in self.by_label.items():
            if "*" in pattern and _matches(label, pattern):
                return role
        return None

    def require_found(self, source: str, labels: Sequence[str]) -> None:
        """Refuse a name that matches none of the table's labels, since it would do nothing."""
        for name in self.by_label:
            if name not in labels and not any(_matches(label, name) for label in labels):
                raise InputError(
                    f"{source} has no row or column {name!r} to give a role to; "
                    f"{suggest(name, labels[:2000])}"
                )


def _matches(label: str, pattern: str) -> bool:
    # Only the star is special, since taxa have names like [Eubacterium].
    return fnmatchcase(label, pattern.replace("[", "[[]").replace("?", "[?]"))
