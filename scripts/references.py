"""Run this to rewrite the parts of the docs that follow from the code.

Each part lies between `<!-- references.py: NAME -->` and `<!-- end -->`, and the function here
with that name writes it.
"""

import inspect
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import typer

import sweep
from sweep.catalog.values import show
from sweep.catalog.variables import VARIABLES
from sweep.cli.main import app
from sweep.study.settings import SETTINGS
from sweep.study.study import DEFAULT_VALUES, FIELDS, HEADER, Study

DOCS = Path(__file__).parents[1] / "docs"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table. A "|" within a cell would end it, and so becomes a comma."""
    lines = [f"| {' | '.join(c.replace('|', ', ') for c in row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def defaults(values: dict[str, Any]) -> str:
    """Return a table of these keys of a study file, with their defaults and meanings."""
    rows = []
    for key, value in values.items():
        default = "" if value is None else f"`{show(value)}`"
        meaning = re.sub(r'"[\w-]+"', r"`\g<0>`", FIELDS[key].metadata["about"])
        rows.append([f"`{key}`", default, meaning])
    return table(["Key", "Default", "Meaning"], rows)


def header() -> str:
    """Return the table of the keys that apply to a whole study."""
    values = DEFAULT_VALUES | {"estimators": [one.label for one in Study(()).estimators]}
    return defaults({key: values[key] for key in HEADER})


def settings() -> str:
    """Return the table of the settings that a scenario can change."""
    return defaults({key: DEFAULT_VALUES[key] for key in SETTINGS})


def variables() -> str:
    """Return the table of a store's variables."""
    rows = (
        [f"`{name}`", ", ".join(v.dims), v.dtype, v.home.value, v.analysis or "", v.about]
        for name, v in VARIABLES.items()
    )
    return table(["Variable", "Further dimensions", "Type", "Kept in", "Analysis", "Meaning"], rows)


def commands() -> str:
    """Return a section for each command, with its help and its options."""
    program: Any = typer.main.get_command(app)
    paragraphs = []
    for name, command in program.commands.items():
        context = typer.Context(command)
        arguments = command.collect_usage_pieces(context)[1:]  # The first is "[OPTIONS]".
        usage = re.sub("[{}]", "", " ".join(["sweep", name, *arguments]))
        paragraphs += [f"### `{usage}`", inspect.cleandoc(command.help)]
        options = [p.get_help_record(context) for p in command.params if p.opts[0].startswith("-")]
        if options:
            rows = ([f"`{flag}`", meaning] for flag, meaning in options)
            paragraphs.append(table(["Option", "Meaning"], rows))
    return "\n\n".join(paragraphs)


def as_markdown(docstring: str) -> str:
    """Return a Google-style docstring with its `Args:` as a list, and other sections unindented."""

    def section(match: re.Match[str]) -> str:
        title, body = match[1], textwrap.dedent(match[2])
        if title != "Args":
            return f"**{title}:** {body}"
        body = re.sub(r"(?m)^ +", "  ", body)  # These lines continue an item.
        return "**Arguments:**\n\n" + re.sub(r"(?m)^(\S[^:\n]*):", r"- `\1`:", body)

    # A section is a title on a line of its own, and the indented or empty lines after it.
    return re.sub(r"(?m)^(Args|Returns|Raises):\n((?:(?: .*)?(?:\n|\Z))+)", section, docstring)


def api() -> str:
    """Return a section for each public function, and then for each exception."""
    paragraphs = []
    for name in sorted(sweep.__all__, key=lambda name: name[0].isupper()):
        public, signature = getattr(sweep, name), ""
        if inspect.isfunction(public):
            parameters = inspect.signature(public).parameters.values()
            signature = str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
        paragraphs += [f"### `sweep.{name}{signature}`", as_markdown(inspect.getdoc(public) or "")]
    return "\n\n".join(paragraphs)


def renewed(text: str) -> str:
    """Return a page with each of its marked parts written anew."""
    parts = {part.__name__: part for part in (header, settings, variables, commands, api)}
    marked = r"(?s)(<!-- references.py: (\w+) -->).*?(<!-- end -->)"
    return re.sub(marked, lambda match: f"{match[1]}\n\n{parts[match[2]]()}\n\n{match[3]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(renewed(page.read_text("utf-8")), "utf-8")
