"""The docs' commands work when they are typed into a shell as they stand."""

import re
import zipfile
from pathlib import Path

import biom
import h5py
import typer
from manual import follow, pages
from tables import awkward

from sweep.cli.main import app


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
    for page in pages():
        for name, rest in re.findall(r"(?m)(?:^|`)sweep ([a-z]+)([^`#\n]*)", page.read_text()):
            known = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
            assert {*re.findall(r"(?<!\S)--[a-z-]+", rest)} <= known, (page, name)
            seen += 1
    assert seen > 50
