"""Settings from the command line or from Python are turned into the values that TOML would give."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from sweep.catalog.plugins import name_of
from sweep.catalog.values import folded
from sweep.errors import InputError
from sweep.study.study import MAX_SCENARIOS


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Return the values of --set KEY=VALUE by key. A value is TOML, or else text without quotes."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = map(str.strip, assignment.partition("="))
        if not equals or not key:
            raise InputError(f"--set {assignment} must be KEY=VALUE, like --set hosts.count=100")
        try:
            # Unpacking also fails for text with a line break, which could set further keys.
            (overrides[key],) = tomllib.loads(f"value = {text}").values()
        except (ValueError, RecursionError):
            if folded(key) in ("estimators", "analyses", "times") and "[" not in text:
                text = f"[{text}]"
            overrides[key] = _parse_loosely(text)
    return overrides


def _parse_loosely(text: str) -> Any:
    """Parse what is not TOML: a number like .05, a word, or a list whose quotes the shell took."""
    if re.fullmatch(r"\[[^][{}]*\]", text):
        return [_parse_loosely(part.strip(" \"'")) for part in text[1:-1].split(",")]
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text) else text


def as_toml_types(value: Any) -> Any:
    """Return a value with its tuples, ranges and arrays as lists, and paths and plugins as text."""
    if isinstance(value, Mapping):
        return {str(key): as_toml_types(part) for key, part in value.items()}
    if isinstance(value, range) and value[MAX_SCENARIOS:]:  # len() overflows on a huge range.
        raise InputError(f"{value} is over the limit of {MAX_SCENARIOS:,} values; shorten it")
    if isinstance(value, list | tuple | range):
        return [as_toml_types(part) for part in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.__array__().tolist() if hasattr(value, "__array__") else name_of(value)
