"""The docs' commands, typed into a shell as they stand."""

import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.request import urlopen

import biom
import h5py
import pytest
import typer
from browser import exploring
from tables import awkward
from test_docs import PAGES, ROOT

from sweep.cli.main import app


@pytest.fixture(autouse=True)
def with_sweep_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def shell(line):
    done = subprocess.run(line, shell=True, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow(page, smaller=""):
    """Save its files, run its commands and its Python, and find its output in what they print."""
    printed, ran = "", 0
    parts = re.findall(r"(?s)(.*?)```(\w+)\n(.*?)```", (ROOT / page).read_text())
    for before, language, block in parts:
        if name := re.search(r"Save this as `(.*?)`(?:, and `(.*?)`)?", before):
            Path(name[1]).write_text(block)
            printed += shell(name[2] or "")
        elif language == "text":
            for line in block.splitlines():
                assert " ".join(line.split()) in " ".join(printed.split())
        elif language == "python":
            printed += shell(f"python -c {shlex.quote(block)}")
        for line in re.findall(
            r"(?m)^(?:scripts/env )?(sweep [^#\n]*)", block * (language == "sh")
        ):
            ran += 1
            if line.startswith("sweep explore"):
                stores = shell(f"ls -d {line.split()[2]}").split()
                with exploring(*stores, errors=Path("log")) as url, urlopen(url) as answer:
                    assert b"<title>sweep</title>" in answer.read()
            else:
                printed += shell(f"{line} {smaller * (line.split()[1] in ('run', 'power'))}")
    assert ran
    return printed


def test_the_tutorial():
    follow("docs/tutorial.md")
    assert {"cohort-answer.png", "cohort-answer.svg"} == {p.name for p in Path("figures").iterdir()}


def test_the_readme_and_then_the_pages_that_use_its_store():
    follow("README.md")
    assert "small.zarr" in follow("docs/commands.md")
    assert "pinto.html" in follow("docs/figures.md")
    assert Path("boxes.svg").exists()


def test_the_page_on_surveys():
    counts = awkward(0, 40, 12, counts=True)
    names = ([f"{kind}{n}" for n in range(size)] for kind, size in (("ASV", 12), ("S", 40)))
    with h5py.File("table.biom", "w") as file:
        biom.Table(counts.T, *names).to_hdf5(file, "tests")
    with zipfile.ZipFile("table.qza", "w") as archive:
        archive.write("table.biom", "some-uuid/data/feature-table.biom")
    follow("docs/surveys.md", smaller="--set networks=2 --max-hosts 20")
    assert Path("network.html").exists()
    assert Path("like-table.toml").exists()


def test_every_command_that_a_page_shows_has_those_options():
    commands, seen = typer.main.get_command(app).commands, 0
    for page in PAGES:
        for name, rest in re.findall(r"(?m)(?:^|`)sweep ([a-z]+)([^`#\n]*)", page.read_text()):
            known = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
            assert {*re.findall(r"(?<!\S)--[a-z-]+", rest)} <= known, (page, name)
            seen += 1
    assert seen > 50
