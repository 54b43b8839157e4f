"""Parsers for the values that a study gives, each of which can say what its rule is."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

Parser = Callable[[Any], Any]
LARGEST = 1e15


class Invalid(ValueError):
    """A value breaks a rule. The text continues a sentence that starts "key = value"."""

    def __init__(self, rule: str, remedy: str = "") -> None:
        super().__init__(f"{rule}; {remedy}" if remedy else rule)
        self.has_remedy = bool(remedy)


def show(value: Any) -> str:
    """A value as a study file would write it."""
    match value:
        case bool() | str():
            return json.dumps(value, ensure_ascii=False)
        case float():
            return repr(value).removesuffix(".0")
        case list() | tuple():
            return f"[{', '.join(map(show, value))}]"
        case Mapping():
            return "{ " + ", ".join(f"{key} = {show(part)}" for key, part in value.items()) + " }"
    return "unset" if value is None else str(value)


def unquoted(value: Any) -> str:
    """A value as part of a label."""
    return value if isinstance(value, str) else show(value)


def brief(value: Any) -> str:
    text = show(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown word: the nearest known one, or else all of them."""
    known = list(known)
    near = get_close_matches(word, known, n=1)
    separator = "; " if any("," in choice for choice in known) else ", "
    listed = separator.join(known[:40] + ["..."] * (len(known) > 40))
    return f"did you mean {near[0]}?" if near else f"choose from {listed}"


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def number(low: float, high: float = LARGEST, *, exclusive: bool = False) -> Parser:
    def parse(value: Any) -> float:
        if is_number(value) and (low < value < high if exclusive else low <= value <= high):
            return value + 0.0  # type: ignore[no-any-return]
        span = f"above {low:g} and below" if exclusive else f"from {low:g} to"
        raise Invalid(f"must be a number {span} {high:g}", _unquote(value))

    return parse


def whole(low: int, high: int) -> Parser:
    def parse(value: Any) -> int:
        if is_number(value) and low <= value <= high and value == math.floor(value):
            return int(value)
        raise Invalid(f"must be a whole number from {low:,} to {high:,}", _unquote(value))

    return parse


def _unquote(value: Any) -> str:
    if isinstance(value, str) and any(character.isdigit() for character in value):
        return "write one number, in digits, with a point for decimals and without quotes"
    return ""


def word(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        typed = str(value).strip().lower()
        if typed in choices:
            return typed
        raise Invalid("is not a choice", suggest(typed, choices))

    return parse


def word_or(choice: str, otherwise: Parser) -> Parser:
    def parse(value: Any) -> Any:
        try:
            return choice if str(value).strip().lower() == choice else otherwise(value)
        except Invalid as error:
            raise Invalid(str(error), f'or write "{choice}"') from None

    return parse


def label(value: Any) -> str:
    if isinstance(value, str) and value.strip() and value.isprintable() and len(value) <= 200:
        return value
    raise Invalid("must be one line of text, of at most 200 characters", 'write one like "strict"')


def one_line(text: Any) -> str:
    if not isinstance(text, str):
        raise Invalid("must be text", "put it in quotes")
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def lower_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    lowered = {str(key).lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise Invalid("has a key twice, in different letter case", "keep one")
    return lowered


@dataclass(frozen=True)
class Option:
    default: Any
    parse: Parser
