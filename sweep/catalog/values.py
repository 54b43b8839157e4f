"""Parsers for the values in a study file, and the text that messages use to show values.

A parser takes a value as TOML gives it. It returns the checked value, or raises `Invalid`.
"""

import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

Parser = Callable[[Any], Any]
LARGEST = 1e15  # No number in a study may be larger.


class Invalid(ValueError):
    """A value breaks a rule. The message continues a sentence that starts with "key = value"."""

    def __init__(self, rule: str, remedy: str = "") -> None:
        super().__init__(f"{rule}; {remedy}" if remedy else rule)
        self.has_remedy = bool(remedy)


@dataclass(frozen=True)
class Option:
    """An option of an estimator, a topology or a model has a default and a parser."""

    default: Any
    parse: Parser


def show(value: Any) -> str:
    """Return a value as it would be written in a study file."""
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
    """Return what `show` does, but with no quotes around text, for use in a label."""
    return value if isinstance(value, str) else show(value)


def abridged(value: Any) -> str:
    """Return what `show` does, cut to 80 characters, for use in a message."""
    text = show(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def suggest(unknown: str, known: Iterable[str]) -> str:
    """Return advice for an unknown word: the nearest known word, or else a list of them."""
    choices = list(known)
    if nearest := get_close_matches(unknown, choices):
        return f"did you mean {nearest[0]}?"
    separator = "; " if "," in "".join(choices) else ", "
    more = f"{separator}..." if len(choices) > 40 else ""
    return f"choose from {separator.join(choices[:40])}{more}"


def is_number(value: Any) -> bool:
    """Return whether a value is an int or a float. True and False are not numbers here."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def as_list(value: Any) -> list[Any]:
    """Return a list as it is, and any other value as a list of one."""
    return value if isinstance(value, list) else [value]


def number(low: float, high: float = LARGEST, *, exclusive: bool = False) -> Parser:
    """Return a parser of numbers from `low` to `high`. `exclusive` refuses those two ends."""

    def parse(value: Any) -> Any:
        if is_number(value) and (low < value < high if exclusive else low <= value <= high):
            return value + 0.0  # Unlike float(), this turns -0.0 into 0.0, so both give one key.
        span = f"above {low:g} and below" if exclusive else f"from {low:g} to"
        raise Invalid(f"must be a number {span} {high:g}", _advice_on_quotes(value))

    return parse


def whole_number(low: int, high: int) -> Parser:
    """Return a parser of whole numbers from `low` to `high`, which also takes 100.0 and 1e2."""

    def parse(value: Any) -> int:
        if is_number(value) and low <= value <= high and value == math.floor(value):
            return int(value)
        raise Invalid(f"must be a whole number from {low:,} to {high:,}", _advice_on_quotes(value))

    return parse


def _advice_on_quotes(value: Any) -> str:
    if isinstance(value, str) and any(map(str.isdigit, value)):
        return "write one number, in digits, with a point for decimals and without quotes"
    return ""


def folded(value: Any) -> str:
    """Return a value as lower-case text with no space around it, to compare with a known word."""
    return str(value).strip().lower()


def one_of(*choices: str) -> Parser:
    """Return a parser that takes one of these words, in any letter case."""

    def parse(value: Any) -> str:
        if folded(value) in choices:
            return folded(value)
        raise Invalid("is not a choice", suggest(folded(value), choices))

    return parse


def word_or_else(choice: str, otherwise: Parser) -> Parser:
    """Return a parser that takes the word `choice`, and gives any other value to `otherwise`."""

    def parse(value: Any) -> Any:
        try:
            return choice if folded(value) == choice else otherwise(value)
        except Invalid as error:
            raise Invalid(str(error), f'or write "{choice}"') from None

    return parse


def parse_label(value: Any) -> str:
    """Parse a name that the user has chosen, such as that of a scenario or a species."""
    if isinstance(value, str) and value.strip() and value.isprintable() and len(value) <= 200:
        return value
    raise Invalid("must be one line of text, of at most 200 characters", 'write one like "strict"')


def one_line(text: Any) -> str:
    """Parse free text, such as a title, and put it on one line of printable characters."""
    if not isinstance(text, str):
        raise Invalid("must be text", "put it in quotes")
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def lower_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a table with its keys in lower case. Keys that differ only in case are refused."""
    lowered = {str(key).lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise Invalid("has a key twice, in different letter case", "keep one")
    return lowered


def require_known_keys(table: Iterable[str], known: Collection[str], rule: str) -> None:
    """Refuse a table's first unknown key. The message is `rule`, with the key in place of {}."""
    for key in table:
        if key not in known:
            raise Invalid(rule.format(key), suggest(key, known))


def parse_value(key: str, given: Any, parser: Parser) -> Any:
    """Parse the value of a key, and start any message about it with "key = value"."""
    try:
        return parser(given)
    except Invalid as error:
        raise Invalid(f"{key} = {abridged(given)} {error}") from None
