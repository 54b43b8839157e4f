import io
import math
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import Tab
from playwright.sync_api import expect
from studies import MARKUP

import sweep
from sweep.study.load import load, parse_overrides
from sweep.views.report import write_report

_MEANS = """Bokeh.documents.map(doc => Array.from(doc.get_model_by_name("panel 0")
    .renderers.find(r => r.name == "points")?.data_source.data.y ?? []))"""


@pytest.fixture
def show(browser):
    """Opens a file with no network at all."""
    tabs = []

    def show(file):
        tabs.append(tab := Tab(browser, Path(file).resolve().as_uri()))
        tab.context.set_offline(True)
        tab.page.goto(tab.home)
        return tab.page

    yield show
    assert [fault for tab in tabs for fault in tab.faults] == []


def test_the_report_works_offline(stores, command, show):
    listed = command("report", *stores.values(), "--out", "out/r.html", "--figures", "figures")
    files = {path.name for path in Path("figures").iterdir()}
    assert {"grid-scores.svg", "hostile-two.png", "shapes-losses.svg"} <= files
    assert len(listed.stdout.splitlines()) == len(files) + 1
    assert str(Path(stores["grid"]).parent) not in Path("out/r.html").read_text()

    page = show("out/r.html")
    drawn = len(files) // 2
    page.wait_for_function(f"Bokeh.documents.filter(d => d.is_idle).length == {drawn}")
    ds = sweep.open(stores["grid"])
    means = ds.f1.sel(time=math.inf, estimator="partial-pearson", rule="either").mean("network")
    np.testing.assert_allclose(page.evaluate(_MEANS)[0], means.dropna("scenario"))

    grid, hostile = page.locator("#study-1"), page.locator("#study-3")
    expect(grid).to_contain_text("More hosts give a higher F1: holds")
    expect(grid).to_contain_text(ds.attrs["software"][0]["numpy"])
    expect(grid).to_contain_text("community.species = 10")
    expect(grid.locator(".command")).to_have_text("sweep run grid.toml --store grid.zarr")
    expect(hostile.locator("h1")).to_have_text(f"</script></title>{MARKUP}")
    assert page.locator("img, b").count() == 0
    assert page.get_by_text("inf", exact=True).count() == 0
    with page.expect_download() as arrival:
        grid.locator("[download='grid-summary.csv']").click()
    table = pd.read_csv(io.StringIO(Path(arrival.value.path()).read_text()))
    np.testing.assert_allclose(table.f1, ds.f1.mean("network").to_numpy().ravel())


def test_the_report_has_what_it_takes_to_run_a_grown_store_again(write, client, show, monkeypatch):
    write("hosts.count = 30\nnetworks = 2", "far/parent.toml")
    for text, changes in [
        ("[scenarios.a]", {"seed": 5}),
        ("[scenarios.a]", {"seed": 5, "networks": 3}),
        ("[scenarios.b]\nmeasurement.noise = 0", {"seed": 5, "title": "it's $HOME"}),
    ]:
        study = write(f'extends = "far/parent"\n{text}')
        original = sweep.run(study, "first.zarr", set=changes, client=client, progress=False)
    write_report(["first.zarr"], Path("r.html"))

    page = show("r.html")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    commands = 0
    for block in page.locator("pre[data-file], pre.command").all():
        if name := block.get_attribute("data-file"):
            Path(name).write_text(block.text_content())
        else:
            _, _, study, *sets, _, store = shlex.split(block.text_content())
            changes, commands = parse_overrides(sets[1::2]), commands + 1
            again = sweep.run(study, store, set=changes, client=client, progress=False)
    assert commands == 2
    assert again.equals(original)
    assert again.attrs["title"] == "it's $HOME"


def test_a_shipped_study_is_reproduced_by_its_name():
    (recipe,) = load("pinto-base", {"networks": 7}).recipes
    assert recipe.command("b.zarr") == "sweep run pinto-base --set networks=7 --store b.zarr"
    assert recipe.files == {}


def test_a_figure_shows_itself_in_a_notebook(stores, show):
    Path("cell.html").write_text(sweep.plot(stores["hostile"])._repr_html_(), encoding="utf-8")
    frame = show("cell.html").frame_locator("iframe")
    expect(frame.locator("canvas").first).to_be_visible()
    expect(frame.locator("h3")).to_have_text(MARKUP)


def test_nothing_is_written_into_a_store_or_over_another_kind_of_file(stores):
    inside = Path(stores["grid"], "runs")
    with pytest.raises(sweep.InputError, match="within the store"):
        write_report([stores["grid"]], inside / "r.html")
    with pytest.raises(sweep.InputError, match="within the store"):
        write_report([stores["grid"]], Path("r.html"), inside.parent)
    with pytest.raises(sweep.InputError, match=r"must end in \.html"):
        write_report([stores["grid"]], Path("study.toml"))
