"""The roles that rows and columns can have, the user's say in them, and how they are told."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from sweep.catalog.values import suggest
from sweep.errors import InputError

NAME, TAXONOMY, METADATA = "name", "taxonomy", "metadata"
ABUNDANCE, SUMMARY = "abundance", "summary"
SAMPLE, TAXON = "sample", "taxon"  # A long table has two columns of names.
ROLES = (NAME, SAMPLE, TAXON, TAXONOMY, METADATA, ABUNDANCE, SUMMARY)

# For "columns" and "rows", the role of each label. Those of plain abundances are left out.
Roles = dict[str, dict[str, str]]
_SHOWN = 8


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


class Chosen:
    """The roles that the user gave, by label or by a pattern such as *_frac."""

    def __init__(self, roles: Mapping[str, str] | None = None) -> None:
        if roles is not None and not isinstance(roles, Mapping):
            raise InputError('roles must be a dict by label, such as {"pH": "metadata"}')
        self.roles = {str(name): role for name, role in (roles or {}).items()}
        for name, role in self.roles.items():
            if role not in ROLES:
                raise InputError(
                    f"{role!r}, given for {name!r}, is no role; give one of {', '.join(ROLES)}"
                )
        self._patterns = [name for name in self.roles if "*" in name]

    def role_of(self, label: str) -> str | None:
        if label in self.roles:
            return self.roles[label]
        for pattern in self._patterns:
            if _matches(label, pattern):
                return self.roles[pattern]
        return None

    def require_found(self, source: str, labels: Sequence[str]) -> None:
        """Refuse a name that is none of the table's, since it would do nothing."""
        for name in self.roles:
            if name not in labels and not any(_matches(label, name) for label in labels):
                raise InputError(
                    f"{source} has no row or column {name!r} to give a role to; "
                    f"{suggest(name, labels[:2000])}"
                )


def _matches(label: str, pattern: str) -> bool:
    # Only the star is special, since taxa have names like [Eubacterium].
    return fnmatchcase(label, pattern.replace("[", "[[]").replace("?", "[?]"))


def told(roles: Roles) -> list[str]:
    """Return a sentence for the columns, and one for the rows if any is no abundance."""
    sentences = []
    for axis, by_label in roles.items():
        parts = []
        for role in ROLES:
            if labels := [label for label, own in by_label.items() if own == role]:
                parts.append(f"{role}: {listed(labels)}")
        if parts and ABUNDANCE not in by_label.values():
            parts.append(f"{ABUNDANCE}: the rest")
        if parts:
            sentences.append(f"Roles of the {axis} (--role changes them): {'; '.join(parts)}.")
    return sentences


def listed(labels: Sequence[str]) -> str:
    """Return the first few labels, shortened, and say how many more there are."""
    shown = ", ".join(_shortened(label) for label in labels[:_SHOWN])
    if len(labels) > _SHOWN:
        return f"{shown} and {len(labels) - _SHOWN:,} more"
    return shown


def _shortened(label: str) -> str:
    if len(label) > 40:
        return f"...{label[-37:]}"
    return label or "(no label)"
