"""An estimator as a study runs it."""

from dataclasses import dataclass
from typing import Any

from sweep.catalog.choices import Choice
from sweep.catalog.estimators import record
from sweep.study.settings import Settings, plain

VERSION_KEY = "estimator_version"


@dataclass(frozen=True)
class Method:
    """An estimator with its options, under the label that it has in results."""

    label: str
    estimator: Choice
    version: int = 1  # Of a built-in estimator. One that was read from a store may be an old one.

    @property
    def is_available(self) -> bool:
        """Whether this process can compute its results."""
        if self.estimator.plugin:
            return self.estimator.plugin.is_available
        return self.version == record(self.estimator).version

    def objection(self, settings: Settings) -> str | None:
        return record(self.estimator).objection(
            settings.hosts.count,
            settings.community.species,
            settings.measurement.scale,
            settings.inference.test,
        )

    def plain(self) -> dict[str, Any]:
        options = {key: plain(value) for key, value in self.estimator.options}
        return {"name": self.estimator.name, "label": self.label, **options}

    def to_json(self) -> dict[str, Any]:
        """Version 1 goes unsaid, so only a program that knows of later ones takes their stores."""
        return self.plain() | ({VERSION_KEY: self.version} if self.version > 1 else {})
