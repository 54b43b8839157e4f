"""These helpers read the examples in the README and the docs, and follow them as a user would.

Every program in a release's docs must still run. To check that, take the examples from a copy of
the release, and run them on this code:

    git worktree add ../released COMMIT
    EXAMPLES_FROM=../released pytest tests/project/test_docs.py tests/project/test_docs_commands.py
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

from browser import exploring

ROOT = Path(__file__).parents[2]
EXAMPLES_FROM = Path(os.environ.get("EXAMPLES_FROM", ROOT)).resolve()


def pages(root=EXAMPLES_FROM):
    """Return the path of every page that users read."""
    return [root / "README.md", *sorted(root.glob("docs/*.md")), *root.glob("deploy/*/README.md")]


def examples(page, language):
    """Return a page's blocks of code in one language. It must have at least one."""
    found = re.findall(rf"(?s)```{language}\n(.*?)```", (EXAMPLES_FROM / page).read_text())
    assert found
    return found


def shell(line):
    """Run a line in a shell that finds this `sweep` and `python`, and return what it prints."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    done = subprocess.run(
        line, shell=True, capture_output=True, text=True, timeout=600, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow(page, smaller=""):
    """Do what a page says, in the current folder, and return all that was printed.

    A block after "Save this as `NAME`" is saved, and Python and `sweep` commands are run. Each line
    of a text block must be among what has been printed. `smaller` has options that are added to
    `sweep run` and `sweep power`, to save time.
    """
    printed = ""
    has_run_a_command = False
    text = (EXAMPLES_FROM / page).read_text()
    for before, language, block in re.findall(r"(?s)(.*?)```(\w+)\n(.*?)```", text):
        if save := re.search(r"Save this as `(.*?)`(?:, and (?:run )?`(.*?)`)?", before):
            Path(save[1]).write_text(block)
            if save[2]:
                printed += shell(save[2])
        elif language == "text":
            for line in block.splitlines():
                assert " ".join(line.split()) in " ".join(printed.split())
        elif language == "python":
            printed += shell(f"python -c {shlex.quote(block)}")
        if language == "sh":
            for line in re.findall(r"(?m)^(?:scripts/env )?(sweep [^#\n]*)", block):
                printed += run_command(line, smaller)
                has_run_a_command = True
    assert has_run_a_command
    return printed


def run_command(line, smaller=""):
    """Run one `sweep` command, and return what it prints. The explorer is opened and then ended."""
    words = line.split()
    if words[1] == "explore":
        stores = shell(f"ls -d {words[2]}").split()
        with exploring(*stores, errors=Path("log")) as url, urlopen(url) as answer:
            assert b"<title>sweep</title>" in answer.read()
        return ""
    return shell(f"{line} {smaller}" if words[1] in ("run", "power") else line)
