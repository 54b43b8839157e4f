"""Run this to write the parts of the docs that follow from the code."""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

import sweep
from sweep.catalog.values import show
from sweep.catalog.variables import VARIABLES
from sweep.cli.main import app
from sweep.study.settings import DEFAULTS, SETTINGS, plain
from sweep.study.study import FIELDS, HEADER, Study

DOCS = Path(__file__).parents[1] / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(c.replace('|', ', ') for c in row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def defaults(values: dict[str, Any]) -> str:
    def row(key: str, value: Any) -> list[str]:
        default = "" if value is None else f"`{show(value)}`"
        return [f"`{key}`", default, re.sub(r'"[\w-]+"', r"`\g<0>`", FIELDS[key].metadata["about"])]

    return table(["Key", "Default", "Meaning"], (row(*item) for item in values.items()))


def header() -> str:
    values = Study(()).header() | {"estimators": [one.label for one in Study(()).estimators]}
    return defaults({key: values[key] for key in HEADER})


def settings() -> str:
    return defaults({key: plain(DEFAULTS[key]) for key in SETTINGS})


def variables() -> str:
    rows = (
        [f"`{name}`", ", ".join(v.dims), v.dtype, v.home.value, v.analysis or "", v.about]
        for name, v in VARIABLES.items()
    )
    return table(["Variable", "Further dimensions", "Type", "Kept in", "Analysis", "Meaning"], rows)


def commands() -> str:
    def parts(name: str, command: Any) -> Iterator[str]:
        context = typer.Context(command)
        arguments = command.collect_usage_pieces(context)[1:]
        yield f"### `{' '.join(['sweep', name, *arguments]).translate(dict.fromkeys(b'{}'))}`"
        yield inspect.cleandoc(command.help)
        options = [p.get_help_record(context) for p in command.params if p.opts[0][0] == "-"]
        if options:
            yield table(["Option", ""], ([f"`{flag}`", about] for flag, about in options))

    group: Any = typer.main.get_command(app)
    return "\n\n".join(part for item in group.commands.items() for part in parts(*item))


def api() -> str:
    def entry(name: str) -> str:
        thing, arguments = getattr(sweep, name), ""
        if inspect.isfunction(thing):
            given = inspect.signature(thing).parameters.values()
            arguments = str(inspect.Signature([p.replace(annotation=p.empty) for p in given]))
        return f"### `sweep.{name}{arguments}`\n\n{inspect.getdoc(thing)}"

    return "\n\n".join(map(entry, sorted(sweep.__all__, key=lambda name: name[0].isupper())))


def renewed(text: str) -> str:
    """Each part lies between `<!-- references.py: NAME -->` and `<!-- end -->`."""
    parts = {part.__name__: part for part in (header, settings, variables, commands, api)}
    marked = r"(?s)(<!-- references.py: (\w+) -->).*?(<!-- end -->)"
    return re.sub(marked, lambda at: f"{at[1]}\n\n{parts[at[2]]()}\n\n{at[3]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(renewed(page.read_text("utf-8")), "utf-8")
