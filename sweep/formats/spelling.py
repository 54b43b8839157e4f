"""Matching names that a person or a program has spelled a little differently."""

import os
import re
from collections import Counter
from collections.abc import Sequence


def simplified(name: str) -> str:
    """Return a name in lower case, with only its letters and digits.

    R puts an X before a name that starts with a digit, so such an X is removed too.
    """
    simple = name.casefold()
    if not simple.isalnum():  # Most labels are, and a table can have tens of thousands of them.
        simple = re.sub(r"[\W_]+", "", simple)
    return simple[1:] if simple[:1] == "x" and simple[1:2].isdigit() else simple


class NameFinder:
    """Finds a name in a list, by its exact spelling or else by its simplified one."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: index for index, name in enumerate(names)}
        simple = [simplified(name) for name in names]
        counts = Counter(simple)
        self._simple = {name: index for index, name in enumerate(simple) if counts[name] == 1}

    def find(self, name: str) -> int | None:
        """Return the name's index in the list, or None if it matches no name or several."""
        for spelling in (name, name.removeprefix("'")):  # `escape_formula` adds the apostrophe.
            if spelling in self._exact:
                return self._exact[spelling]
        return self._simple.get(simplified(name))


def without_shared_ending(names: Sequence[str]) -> list[str]:
    """Return names without an ending that they all have, such as .bracken_num or _Abundance."""
    ending = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    while ending[:1].isalnum():  # Only whole words are removed.
        ending = ending[1:]
    shortened = [name.removesuffix(ending) for name in names]
    return shortened if all(shortened) else list(names)
