import gzip
import io
import json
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
from sweep.plotting import pages, survey
from sweep.plotting.report import write_report
from sweep.study.load import load
from sweep.study.overrides import parse_overrides

_MEANS = """Bokeh.documents.map(doc => Array.from(doc.get_model_by_name("panel 0")
    .renderers.find(r => r.glyph.type == "Scatter")?.data_source.data.y ?? []))"""


@pytest.fixture
def show(browser):
    """Opens a file with no network at all."""
    tabs = []

    def show(file):
        tabs.append(tab := Tab(browser, Path(file).resolve().as_uri()))
        tab.context.set_offline(True)
        tab.page.goto(tab.home)
        return tab

    yield show
    assert [fault for tab in tabs for fault in tab.faults] == []


def test_the_report_works_offline(stores, command, show):
    listed = command("report", *stores.values(), "--out", "out/r.html", "--figures", "figures")
    files = {path.name for path in Path("figures").iterdir()}
    assert {"grid-scores.svg", "hostile-two.png", "shapes-losses.svg"} <= files
    assert len(listed.stdout.splitlines()) == len(files) + 1
    assert str(Path(stores["grid"]).parent) not in Path("out/r.html").read_text()
    assert "script-src 'unsafe-inline';" in Path("out/r.html").read_text()

    page = (tab := show("out/r.html")).page
    drawn = len(files) // 2
    page.wait_for_function(f"() => Bokeh.documents.filter(d => d.is_idle).length == {drawn}")
    ds = sweep.open(stores["grid"])
    means = ds.f1.sel(time=math.inf, estimator="partial-pearson", rule="either").mean("network")
    np.testing.assert_allclose(page.evaluate(_MEANS)[0], means.dropna("scenario"))

    tab.assert_fits(1024)
    tab.assert_fits(700)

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

    page = show("r.html").page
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


def downloaded(page, name):
    with page.expect_download() as arrival:
        page.locator(f"[download='{name}']").click()
    return Path(arrival.value.path()).read_bytes()


def test_a_figure_that_cannot_be_drawn_leaves_the_others(run, show, caplog):
    figures = '[figures.graph]\nplot = "structure"\n[figures.scores]\nx = "rule"'
    run(f"networks = 2\nhosts.count = 20\n{figures}")
    for chunk in Path("store.zarr").glob("detail/*/interaction/c.*"):
        chunk.write_bytes(b"damaged")
    caplog.set_level("WARNING")
    files = write_report(["store.zarr"], Path("r.html"), Path("figures"))
    assert [file.name for file in files] == ["store-scores.svg", "store-scores.png"]
    assert "store-graph: This figure cannot be drawn" in caplog.text
    tab = show("r.html")
    expect(tab.page.locator(".message")).to_contain_text("cannot be drawn")
    assert tab.hover(*tab.plotted().loc[0, ["x", "y"]])["Scoring rule"] == "either"
    assert str(Path.cwd()) not in Path("r.html").read_text()


def test_the_design_is_whole(run, show, monkeypatch):
    monkeypatch.setattr(pages, "_MOST_ROWS", 2)
    growth = [[round(1 + n / 1000 + m / 7, 6) for m in range(10)] for n in range(3)]
    scenarios = (f"[scenarios.s{n}]\ncommunity.growth = {some}" for n, some in enumerate(growth))
    run("networks = 1\nhosts.count = 20\n" + "\n".join(scenarios))
    write_report(["store.zarr"], Path("r.html"))
    page = show("r.html").page
    expect(page.locator(".design")).to_contain_text("The first 2 of 3 rows")
    expect(page.locator(".design td").nth(3)).to_contain_text(str(growth[1][-1]))
    table = pd.read_csv(io.BytesIO(downloaded(page, "store-design.csv")))
    assert list(map(json.loads, table["community.growth"])) == growth


def edges(count):
    source, target = (ends[:count] for ends in np.triu_indices(int((2 * count) ** 0.5) + 2, 1))
    table = pd.DataFrame({"source": source, "target": target}).map(f"{MARKUP} {{}}".format)
    return table.assign(association=np.linspace(1, 0.1, count), sign=1)


def test_a_surveys_page_fits_the_window_and_its_edges_answer(show):
    Path("n.html").write_text(
        survey.network_page("Title", [], edges(3), False, True), encoding="utf-8"
    )
    tab = show("n.html")
    tab.pixel(0, 0)
    tab.assert_fits(1024)
    tab.assert_fits(700)
    edge = tab.plotted("Segment").iloc[1]
    tip = tab.hover(0.8 * edge.x0 + 0.2 * edge.x1, 0.8 * edge.y0 + 0.2 * edge.y1)
    assert [tip["source"], tip["target"]] == [f"{MARKUP} 0", f"{MARKUP} 2"]


def test_the_edges_of_many_small_components_are_long_enough_to_point_at(show):
    pairs = [(f"{n}-0", f"{n}-{k}") for n in range(30) for k in range(1, 2 + n % 3)]
    table = pd.DataFrame(pairs, columns=["source", "target"]).assign(association=0.5, sign=1)
    Path("n.html").write_text(
        survey.network_page("Title", [], table, False, True), encoding="utf-8"
    )
    tab = show("n.html")
    tab.pixel(0, 0)
    tab.assert_fits(1024)
    drawn, scale = tab.plotted("Segment"), tab.pixel(1, 0)[0] - tab.pixel(0, 0)[0]
    assert scale * np.hypot(drawn.x1 - drawn.x0, drawn.y1 - drawn.y0).min() > 25
    edge = drawn.iloc[-1]
    tip = tab.hover((edge.x0 + edge.x1) / 2, (edge.y0 + edge.y1) / 2)
    assert (tip["source"], tip["target"]) == pairs[-1]


def test_the_report_says_which_scenarios_were_dropped(run, show):
    kept = "[scenarios.noisy]\nmeasurement.noise = 0.05\n[figures.path]\nplot = 'trajectories'"
    run(f"networks = 2\nhosts.count = 30\n[scenarios.base]\n{kept}")
    run(f"networks = 2\nhosts.count = 30\n{kept}")
    write_report(["store.zarr"], Path("r.html"))
    tab = show("r.html")
    expect(tab.page.locator(".dropped")).to_contain_text("still in the store: base.")
    expect(tab.page.locator(".design tr", has_text="dropped")).to_contain_text("base")
    expect(tab.page.locator("figure")).to_contain_text("Scenario: noisy")


def test_a_trajectory_of_the_report_names_its_species(run, show):
    run("networks = 1\ncommunity.species = 12\n[figures.path]\nplot = 'trajectories'")
    write_report(["store.zarr"], Path("r.html"))
    table = sweep.plot("store.zarr", "path").table
    ends = table[table.time == table.time.unique()[-20]].set_index("species")
    species = ends.abundance[2:].idxmax()
    tip = show("r.html").hover(ends.time[species], ends.abundance[species])
    assert tip == {"Species": str(species)}


@pytest.mark.parametrize("is_huge", [False, True])
def test_a_long_table_has_its_whole_csv(show, monkeypatch, is_huge):
    monkeypatch.setattr(survey, "_MOST_EDGES", 10)
    if is_huge:
        monkeypatch.setattr(pages, "_LARGEST_PLAIN_CSV", 10**6)
    table = edges(30_000)
    Path("n.html").write_text(
        survey.network_page("Title", [], table, False, True), encoding="utf-8"
    )
    content = downloaded(show("n.html").page, "survey-edges.csv" + ".gz" * is_huge)
    content = gzip.decompress(content) if is_huge else content
    assert pd.read_csv(io.BytesIO(content)).source.equals(table.source)


def test_a_shipped_study_is_reproduced_by_its_name():
    (recipe,) = load("pinto-base", {"networks": 7}).recipes
    assert recipe.command("b.zarr") == "sweep run pinto-base --set networks=7 --store b.zarr"
    assert recipe.files == {}


def test_a_figure_shows_itself_in_a_notebook(stores, show):
    Path("cell.html").write_text(sweep.plot(stores["hostile"])._repr_html_(), encoding="utf-8")
    frame = show("cell.html").page.frame_locator("iframe")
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
