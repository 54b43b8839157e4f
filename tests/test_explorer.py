import io
import math
import socket
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest
from browser import Tab, exploring
from playwright.sync_api import expect
from studies import FORMULA, MARKUP

import sweep
from sweep.store.location import Location
from sweep.store.writer import writing
from sweep.study.load import load

INF = math.inf
LATE = "networks = 6\n[vary]\nhosts.count = [20, 40, 80]"


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*")}


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    """A store that is laid out, and has no results yet."""
    folder = tmp_path_factory.mktemp("late")
    (folder / "late.toml").write_text(LATE)
    with writing(Location.of(folder / "late.zarr"), load(folder / "late.toml")):
        return folder / "late.zarr"


@pytest.fixture(scope="module")
def home(stores, late, tmp_path_factory):
    log = tmp_path_factory.mktemp("explorer") / "log"
    before = list(map(contents, stores.values()))
    with exploring(*stores.values(), late, errors=log) as url:
        yield url
    assert list(map(contents, stores.values())) == before
    assert [line for line in log.read_text().splitlines() if "example.org" not in line] == []


@pytest.fixture
def tab(browser, home):
    tab = Tab(browser, home)
    yield tab
    tab.context.close()
    assert tab.faults == []


@pytest.fixture(scope="module")
def grid(stores):
    return sweep.cube(sweep.open(stores["grid"]))


def assert_plots(tab, expected, panel=0):
    means = expected.mean("network").to_numpy().ravel()
    np.testing.assert_allclose(tab.plotted(panel=panel).y, means[~np.isnan(means)])


def download(tab):
    with tab.page.expect_download() as arrival:
        tab.page.get_by_text("Download CSV").click()
    return Path(arrival.value.path()).read_text()


def test_selectors_change_the_plotted_numbers_and_the_url_keeps_them(tab, grid):
    tab.open()
    at = {"time": INF, "estimator": "partial-pearson", "rule": "either"}
    assert_plots(tab, grid.f1.sel(at))
    assert tab.plotted().colour.nunique() == 3

    for title, label, change in [
        ("Estimator", "spearman", {"estimator": "spearman"}),
        ("Time", "20", {"time": 20}),
        ("Scoring rule", "strict", {"rule": "strict"}),
    ]:
        tab.choose(title, label)
        at |= change
        assert_plots(tab, grid.f1.sel(at))
    tab.choose("Score", "Sensitivity")
    assert_plots(tab, grid.sensitivity.sel(at))

    del at["time"]
    tab.choose("X axis", "Time")
    tab.choose("Hosts sampled", "100")
    tab.choose("Facets", "Estimator")
    expected = grid.sensitivity.sel(at | {"hosts_count": 100})
    assert_plots(tab, expected, panel=1)
    tab.open(urlsplit(tab.page.url).query)
    assert_plots(tab, expected, panel=1)
    expect(tab.page.get_by_label("Hosts sampled", exact=True)).to_have_value("100")


def test_the_browsers_back_button_and_quick_choices_keep_the_page_true(tab):
    tab.open("x=hosts.count")
    tab.choose("Plot", "Heat map")
    tab.choose("Plot", "Recovery by interaction type")
    tab.page.go_back()
    expect(tab.page.locator(".heading h2")).to_have_text("Heat map", timeout=30_000)

    tab.open("x=scenario&at.hosts_count=100")
    for title, label in [("Facets", "Scenario"), ("X axis", "Scoring rule")]:
        tab.page.get_by_label(title, exact=True).select_option(label=label)
    tab.page.wait_for_url("**x=rule**")
    expect(tab.page.get_by_label("X axis").locator("option:checked")).to_have_text("Scoring rule")


def test_the_slice_downloads_and_its_line_is_copied(tab, grid):
    tab.open("plot=distribution&x=hosts.count&at.estimator=spearman&at.scenario=varied")
    tab.choose("Score", "Specificity")
    table = pd.read_csv(io.StringIO(download(tab)))
    chosen = grid.sel(scenario="varied", time=INF, estimator="spearman", rule="either").compute()
    np.testing.assert_allclose(table["median"], chosen.specificity.median("network"))
    np.testing.assert_allclose(table.redrawn, (chosen.attempts > 1).mean("network"))
    boxes = tab.plotted("boxes")
    np.testing.assert_allclose(boxes[["y0", "y1"]], table[["q25", "q75"]])
    assert set(table.time) == {"equilibrium"}
    tab.page.get_by_role("button", name="Copy the xarray line").click()
    assert eval(tab.page.evaluate("navigator.clipboard.readText()")).equals(chosen.specificity)


def test_a_click_leads_to_a_network_a_pair_and_a_host(tab, grid, stores):
    tab.open("x=hosts.count&at.estimator=spearman&score=mcc&score=f1")
    point = tab.plotted().iloc[-1]
    tab.click(point.x, point.y)
    network = int(tab.page.get_by_label("Network", exact=True).input_value())
    chosen = grid.sel(scenario="base", hosts_count=300, time=INF, estimator="spearman")
    mcc = chosen.mcc.sel(rule="either").to_numpy()
    assert mcc[network] == np.nanquantile(mcc, 0.5, method="lower")
    counts = chosen.sel(network=network, rule="either")
    assert len(tab.plotted("segments", panel=1)) == (counts.tp + counts.fp + counts.fn).to_numpy()

    tab.press("Best network by MCC")
    network = int(tab.page.get_by_label("Network", exact=True).input_value())
    assert mcc[network] == np.nanmax(mcc)
    one = sweep.replay(stores["grid"], "base, hosts.count=300", network).sel(time=INF)
    edge = tab.plotted(panel=1).iloc[-1]
    tab.click(edge.x, edge.y, panel=1)
    pair = [int(tab.page.get_by_label(n, exact=True).input_value()) for n in ("Species", "Partner")]
    hosts = tab.plotted()
    np.testing.assert_allclose(hosts[["x", "y"]], one.abundance[:, pair])

    host = hosts.x.idxmax()
    tab.click(hosts.x[host], hosts.y[host])
    starts = [path[0] for path in tab.plotted("lines").y]
    np.testing.assert_allclose(starts, one.initial[host], atol=0.001)
    tab.choose("Plot", "One network: matrices")
    assert len(tab.plotted(panel=1)) == (one.edge.sel(estimator="spearman") != 0).sum()
    for _ in range(3):
        tab.press("Back")
    assert tab.plotted().y.iloc[-1] == point.y


def test_a_heat_map_changes_in_place(tab, grid):
    tab.open("plot=heatmap&x=hosts.count&y=time&at.estimator=spearman")
    tab.choose("Scenario", "noisy")
    expected = grid.f1.sel(scenario="noisy", estimator="spearman", rule="either").mean("network")
    cells = tab.page.evaluate(
        "Array.from(Bokeh.documents[0].get_model_by_name('cells').data_source.data.image[0])"
    )
    np.testing.assert_allclose(cells, expected.T.to_numpy().ravel(), rtol=1e-6)


@pytest.mark.parametrize("store", ["grid", "shapes"])
def test_every_plot_opens(tab, store):
    tab.open(f"store={store}&x=rule&at.hosts_count=100" if store == "grid" else f"store={store}")
    plot = tab.page.get_by_label("Plot", exact=True)
    titles = plot.locator("option").all_inner_texts()
    own = ["Claims", "Recovery by interaction type", "Precision against recall"]
    assert (own[0] in titles, "Degree distributions" in titles) == (
        store == "grid",
        store != "grid",
    )
    for title in own if store == "grid" else [t for t in titles[2:] if t not in own]:
        tab.choose("Plot", title)
        assert tab.text("heading") == title
        expect(tab.page.locator(".problem p")).to_have_count(0)
        expect(tab.page.locator("canvas").first).to_be_visible()


def test_an_empty_slice_and_a_bad_url_get_plain_messages(tab):
    tab.open("x=scenario&at.hosts_count=10")
    assert "partial-pearson does not apply" in tab.text("caption")
    tab.choose("Hosts sampled", "30")
    assert len(tab.plotted()) == 3
    tab.open("x=hosts_cuont")
    assert "did you mean hosts_count?" in tab.text("problem")
    tab.open("store=/etc")
    assert "No store called /etc is open" in tab.text("problem")


def test_a_run_is_seen_to_fill_in_and_to_grow(tab, late, run):
    tab.open()
    tab.choose("Store", "late")
    assert "None of these networks has been run yet" in tab.text("caption")
    for overrides in ({"networks": 3}, {"networks": 9}):
        results = run(LATE, late, **overrides)
        caption = tab.page.locator(".caption p")
        expect(caption).to_contain_text(f"over {overrides['networks']} networks", timeout=20_000)
        assert ("not run yet: 50%" in caption.inner_text()) == (overrides["networks"] == 3)
        assert_plots(tab, results.f1.sel(rule="either"))


def test_labels_stay_text(tab):
    tab.open("store=hostile")
    assert tab.text("heading") == MARKUP
    point = tab.plotted().iloc[0]
    tab.page.mouse.move(*tab.pixel(point.x, point.y))
    expect(tab.page.locator(".bk-tooltip-content")).to_contain_text(MARKUP)
    assert f"'{FORMULA}" in pd.read_csv(io.StringIO(download(tab))).estimator.tolist()
    tab.choose("Figure", "two")
    tab.choose("Plot", "Claims")
    tab.choose("Claim", "<b>claim</b>")
    assert tab.text("caption").startswith(MARKUP)
    assert tab.page.locator("img, b").count() == 0


def test_it_listens_on_loopback_and_refuses_other_sites(home):
    port = urlsplit(home).port
    listening = [c.laddr for c in psutil.net_connections() if c.status == psutil.CONN_LISTEN]
    assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]

    def answer(origin):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(
                f"GET /ws HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nOrigin: {origin}\r\n"
                "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
            )
            return connection.recv(12).decode()

    assert answer("http://example.org") == "HTTP/1.1 403"


def test_a_busy_port_or_a_missing_store_is_bad_input(home, stores, command):
    busy = command("explore", stores["grid"], "--port", str(urlsplit(home).port), status=2)
    assert "give another --port" in busy.stderr
    assert "There is no store" in command("explore", "nothing.zarr", status=2).stderr
