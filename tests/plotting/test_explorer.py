import http.client
import io
import math
import shutil
import socket
from contextlib import closing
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
from sweep.plotting.hosts import UnknownHost
from sweep.plotting.server import explore
from sweep.store.location import Location
from sweep.store.writing import writing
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
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("explorer") / "log"


@pytest.fixture(scope="module")
def home(stores, late, log):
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


def along(segment, share):
    return (1 - share) * segment[["x0", "y0"]].to_numpy() + share * segment[["x1", "y1"]].to_numpy()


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


# While this waits, the browser cannot take in the server's answer to the first choice.
CHOOSE_UNANSWERED = """choices => {
    for (const [selector, value] of choices) {
        selector.value = value
        selector.dispatchEvent(new Event("change"))
        for (const end = Date.now() + 3000; Date.now() < end; );
    }
}"""


@pytest.mark.parametrize(
    ("title", "value"),
    # The first changes the value of the selector for x, and the second its options.
    [("Facets", "Scenario"), ("Score", "Share of pairs recovered")],
)
def test_a_choice_counts_though_its_selector_has_been_replaced(tab, title, value):
    tab.open("x=scenario&at.hosts_count=100")
    first, x = (tab.page.get_by_label(name, exact=True) for name in (title, "X axis"))
    choices = [[first.element_handle(), value], [x.element_handle(), "Time"]]
    tab.page.evaluate(CHOOSE_UNANSWERED, choices)
    tab.page.wait_for_url("**x=time**")
    expect(first).to_have_value(value)
    expect(x).to_have_value("Time")


def test_the_slice_downloads_and_its_line_is_copied(tab, grid):
    tab.open("plot=distribution&x=hosts.count&at.estimator=spearman&at.scenario=varied")
    tab.choose("Score", "Specificity")
    table = pd.read_csv(io.StringIO(download(tab)))
    chosen = grid.sel(scenario="varied", time=INF, estimator="spearman", rule="either").compute()
    np.testing.assert_allclose(table["median"], chosen.specificity.median("network"))
    np.testing.assert_allclose(table.redrawn, (chosen.attempts > 1).mean("network"))
    boxes = tab.plotted("Quad").dropna(subset="y0")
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
    assert len(tab.plotted("Segment", panel=1)) == (counts.tp + counts.fp + counts.fn).to_numpy()

    tab.press("Best network by MCC")
    network = int(tab.page.get_by_label("Network", exact=True).input_value())
    assert mcc[network] == np.nanmax(mcc)
    one = sweep.replay(stores["grid"], "base, hosts.count=300", network).sel(time=INF)
    edge = tab.plotted("Segment", panel=1).iloc[-1]
    tab.click(*along(edge, 0.5), panel=1)
    pair = [int(tab.page.get_by_label(n, exact=True).input_value()) for n in ("Species", "Partner")]
    hosts = tab.plotted()
    np.testing.assert_allclose(hosts[["x", "y"]], one.abundance[:, pair])

    host = hosts.x.idxmax()
    tab.click(hosts.x[host], hosts.y[host])
    starts = [path[0] for path in tab.plotted("MultiLine").ys]
    np.testing.assert_allclose(starts, one.initial[host], atol=0.001)
    tab.choose("Plot", "One network: matrices")
    assert len(tab.plotted(panel=1)) == (one.edge.sel(estimator="spearman") != 0).sum()
    for _ in range(3):
        tab.press("Back")
    assert tab.plotted().y.iloc[-1] == point.y


def distances(segments, point):
    """From a point to each segment."""
    start, end = (segments[[f"x{n}", f"y{n}"]].to_numpy() @ [1, 1j] for n in "01")
    share = ((complex(*point) - start) / (end - start)).real.clip(0, 1)
    return abs(start + share * (end - start) - complex(*point))


@pytest.mark.parametrize("panel", [0, 1])
def test_an_edge_answers_along_its_length_and_a_click_opens_the_one_named(tab, stores, panel):
    """The graphs have 35 species, so that many edges pass within Bokeh's reach of each other."""
    tab.open("store=shapes&plot=network")
    segments = tab.plotted("Segment", panel)
    shafts = segments[: len(segments) // 3] if panel == 0 else segments
    nodes = tab.plotted("Scatter", panel)[["x", "y"]].to_numpy() @ [1, 1j]
    pixel = 1 / (tab.pixel(1, 0, panel)[0] - tab.pixel(0, 0, panel)[0])
    places = []
    for n, shaft in shafts.iterrows():
        for share in (0.25, 0.5, 0.75):
            point = along(shaft, share)
            gap = distances(segments.drop(n), point).min() / pixel
            if gap > 1.5 and abs(nodes - complex(*point)).min() > 6 * pixel:
                places.append((gap, n, point))
    places.sort(key=lambda place: place[0])
    assert places[0][0] < 2

    def pair_of(n):
        """An edge runs from its partner to its species, and the nodes are in the species' order."""
        return [str(abs(nodes - complex(*along(shafts.loc[n], end))).argmin()) for end in (1, 0)]

    clear = [place for place in places if place[0] > 4]
    for _, n, point in [*clear[:3], clear[-1]]:
        tip = tab.hover(*point, panel)
        assert [tip["Species"], tip["Partner"]] == pair_of(n)
    for _, _, point in [*places[1:4], places[0]]:
        tip = tab.hover(*point, panel)
        named = [tip["Species"], tip["Partner"]]
        near = segments.index[distances(segments, point) < 4 * pixel]
        assert named in [pair_of(n % len(shafts)) for n in near]
    tab.click(*point, panel)
    assert tab.asked("species", "partner") == named


def test_a_species_answers_for_the_edges_that_it_covers(tab):
    tab.open("plot=network&at.hosts_count=300")
    edge = tab.plotted("Segment", panel=1).iloc[-1]
    species = str(tab.plotted(panel=1).query("x == @edge.x1 and y == @edge.y1").index[0])
    assert tab.hover(edge.x1, edge.y1, panel=1) == {"Species": species}
    tab.click(edge.x1, edge.y1, panel=1)
    assert (tab.text("heading"), tab.asked("species")) == ("One network: trajectories", [species])


def test_a_grey_trajectory_names_its_species(tab, stores):
    tab.open("store=shapes&plot=trajectories")
    table = sweep.plot(stores["shapes"], "trajectories").table
    ends = table[table.time == table.time.unique()[-20]].set_index("species")
    species = ends.abundance[2:].idxmax()
    tip = tab.hover(ends.time[species], ends.abundance[species])
    assert tip == {"Species": str(species)}


def test_a_cell_answers_in_its_corners(tab, grid, stores):
    tab.open("plot=heatmap&x=hosts.count&y=time")
    tab.choose("Estimator", "spearman")  # The tooltips change in place too.
    means = grid.f1.sel(scenario="base", estimator="spearman", rule="either").mean("network")
    means = means.compute()
    for x, y, hosts, time in [(0.45, 0.45, 10, 20), (2.55, 0.55, 300, 50), (2.45, 1.45, 100, 50)]:
        tip = tab.hover(x, y)
        assert (tip["Hosts sampled"], tip["Time"]) == (str(hosts), str(time))
        assert tip["Mean (95%)"].split()[0] == f"{means.sel(hosts_count=hosts, time=time):.4g}"
    tab.click(x, y)
    assert tab.asked("hosts_count", "time") == ["100", "50"]

    tab.choose("Plot", "One network: matrices")
    one = sweep.replay(stores["grid"], "base, hosts.count=100", int(*tab.asked("network")))
    species, partner = np.unravel_index(abs(one.interaction).to_numpy().argmax(), (10, 10))
    corner, pair = (partner + 0.4, species - 0.4), [str(species), str(partner)]
    strength = f"{one.interaction[species, partner]:.4g}"
    assert list(tab.hover(*corner).values()) == [*pair, strength]
    tab.click(*corner, panel=1)
    assert tab.asked("species", "partner") == pair


@pytest.mark.parametrize(
    ("query", "glyph"),
    [
        ("plot=distribution&x=hosts.count", "Quad"),
        ("plot=distribution&x=hosts.count", "Segment"),  # The whisker.
        ("plot=means&x=hosts.count", "Segment"),
        ("plot=precision-recall&x=hosts.count", "Segment"),
        ("plot=recovery&x=hosts.count&at.interaction_type=mutualism", "VBar"),
    ],
)
def test_a_box_or_a_bar_answers_at_its_end(tab, query, glyph):
    tab.open(f"{query}&at.estimator=spearman")
    last = tab.plotted(glyph).query("tip0 == '300'").iloc[-1]
    if glyph == "VBar":
        end = last.x + 0.25, 0.93 * last.y
    elif "q95" in last and glyph == "Segment":
        end = last.x, 0.93 * last.q95 + 0.07 * last.q05
    else:
        end = along(last, 0.93)
    assert tab.hover(*end)["Hosts sampled"] == "300"
    tab.click(*end)
    assert (tab.text("heading"), tab.asked("hosts_count")) == ("One network: graphs", ["300"])


def test_a_claim_answers_at_the_end_of_its_bar(tab):
    tab.open("plot=claims")
    end = along(tab.plotted("Quad").iloc[0], 0.9)
    assert tab.hover(*end)["Claim"] == "more-hosts-help"
    tab.click(*end)
    assert tab.asked("claim") == ["more-hosts-help"]
    assert tab.hover(*along(tab.plotted("Segment").iloc[1], 0.9))["Case"] == "scenario=noisy"


def test_going_back_keeps_what_the_networks_are_ranked_by(tab, grid):
    tab.open("x=hosts.count&at.estimator=spearman&at.rule=strict&score=mcc")
    point = tab.plotted().iloc[-1]
    tab.click(point.x, point.y)
    tab.choose("Plot", "One network: true graph")  # It has no estimator or rule of its own.
    tab.choose("Plot", "Claims")
    tab.page.go_back()
    expect(tab.page.locator(".heading h2")).to_have_text("One network: true graph", timeout=30_000)
    tab.press("Best network by MCC")
    at = {"scenario": "base", "hosts_count": 300, "estimator": "spearman", "rule": "strict"}
    mcc = grid.mcc.sel(at).sel(time=INF).to_numpy()
    assert mcc[int(*tab.asked("network"))] == np.nanmax(mcc)


@pytest.mark.parametrize("query", ["plot=network", "x=hosts.count&colour=scenario&facet=time"])
def test_the_page_follows_the_width_of_the_window(tab, query):
    tab.open(query)
    tab.assert_fits(1024)
    tab.assert_fits(800)


def test_a_tab_outlives_its_store_and_says_when_the_server_has_gone(browser, run):
    run(LATE, "first.zarr")
    run("networks = 3\n[vary]\nmeasurement.noise = [0.01, 0.1]", "other.zarr")
    reseeded = run("networks = 3\nseed = 9\n[vary]\nmeasurement.noise = [0.01, 0.1]", "new.zarr")
    strengths = reseeded.interaction[0, 0].to_numpy()
    with exploring("first.zarr", errors=Path("log")) as url:
        tab = Tab(browser, url)
        problem = tab.page.locator(".problem p")
        tab.open()
        point = tab.plotted().iloc[-1]
        tab.click(point.x, point.y)

        Path("first.zarr").rename("away.zarr")
        expect(problem).to_contain_text("There is no store", timeout=20_000)
        Path("away.zarr").rename("first.zarr")
        expect(problem).to_have_count(0, timeout=20_000)

        shutil.rmtree("first.zarr")
        Path("other.zarr").rename("first.zarr")
        expect(problem).to_contain_text("The store has changed", timeout=20_000)
        assert len(tab.plotted()) == 2
        tab.choose("Plot", "One network: true graph")
        expect(problem).to_have_count(0)

        # The axes are the same now, but the network on the screen is no longer the store's.
        shutil.rmtree("first.zarr")
        Path("new.zarr").rename("first.zarr")
        arc = f"{strengths[strengths != 0][0]:.4g}"
        expect(tab.page.locator(".table td").nth(2)).to_have_text(arc, timeout=20_000)
        expect(tab.page.get_by_text("is lost")).to_be_hidden()
        assert tab.faults == []
    expect(tab.page.get_by_text("is lost")).to_be_visible()
    for control in tab.page.locator("select, input, button").all():
        expect(control).to_be_disabled()
    assert Path("log").read_text() == ""
    tab.context.close()


def test_a_heat_map_changes_in_place(tab, grid):
    tab.open("plot=heatmap&x=hosts.count&y=time&at.estimator=spearman")
    panel = "Bokeh.documents[0].get_model_by_name('panel 0')"
    before = tab.page.evaluate(f"{panel}.id")
    tab.choose("Scenario", "noisy")
    assert tab.page.evaluate(f"{panel}.id") == before
    expected = grid.f1.sel(scenario="noisy", estimator="spearman", rule="either").mean("network")
    cells = tab.plotted("Rect").pivot(index="x", columns="y", values="zvalues")
    np.testing.assert_allclose(cells, expected, rtol=1e-6)
    scale = tab.page.evaluate(f"{panel}.right[0].color_mapper.high")
    assert scale == pytest.approx(expected.max().to_numpy())


def test_axes_and_titles_follow_a_slice_that_changes_in_place(tab):
    shown = """() => {
        const {id, title, below, y_range} = Bokeh.documents[0].get_model_by_name("panel 0")
        return [id, title.text, [...below[0].major_label_overrides.values()], y_range.end]
    }"""
    tab.open("x=hosts.count&facet=time&at.time=20&at.estimator=spearman&at.scenario=base")
    before = tab.page.evaluate(shown)
    tab.choose("Time shown", "equilibrium")
    with tab.redrawing():
        tab.page.get_by_label("Hosts sampled shown").select_option(["10", "30", "300"])
    panel, title, ticks, top = tab.page.evaluate(shown)
    assert (panel, title, ticks) == (before[0], "equilibrium", ["10", "30", "300"])
    assert top > tab.plotted().y.max() > before[3]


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
    assert tab.hover(point.x, point.y)["Scenario"] == MARKUP
    assert f"'{FORMULA}" in pd.read_csv(io.StringIO(download(tab))).estimator.tolist()
    tab.choose("Figure", "two")
    tab.choose("Plot", "Claims")
    tab.choose("Claim", "<b>claim</b>")
    assert tab.text("caption").startswith(MARKUP)
    assert tab.page.locator("img, b").count() == 0


def test_it_listens_on_loopback_and_refuses_other_sites(home, log):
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
    assert "with --origin example.org" in log.read_text()
    assert "--allow" not in log.read_text()


def requested(url, host, path="/", **headers):
    """The status and text with which the server at `url` answers to another name."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request("GET", path, headers={"Host": host, **headers})
    with closing(connection), connection.getresponse() as response:
        return response.status, response.read().decode()


def test_it_answers_only_to_names_that_it_knows(home, log):
    for host in ("localhost:8123", "127.0.0.1:8123"):
        assert requested(home, host)[0] == 200
    host = "lab.example.org:8123"
    upgrade = {"Origin": f"http://{host}", "Upgrade": "websocket", "Connection": "Upgrade"}
    for path, headers in [("/", {}), ("/favicon.ico", {}), ("/ws", upgrade)]:
        status, text = requested(home, host, path, **headers)
        assert (status, text.endswith(f"--origin {host}")) == (403, True)
    assert f"--origin {host}" in log.read_text()


def test_an_origin_lets_its_name_in(stores):
    with exploring(stores["grid"], "--origin", "lab.example:8123", errors=Path("log")) as url:
        assert requested(url, "lab.example:8123")[0] == 200
        assert requested(url, "other.example:8123")[0] == 403


@pytest.mark.parametrize(
    ("host", "origins", "known", "unknown"),
    [
        ("127.0.0.1", [], "LOCALHOST", "localhost.example:80"),
        ("127.0.0.1", [], "127.0.0.2:1", "127.0.0.1.example"),
        ("127.0.0.1", [], "localhost.:1", "192.0.2.1:5006"),
        ("127.0.0.1", ["Lab.example:8123"], "lab.example", "node:5006"),
        ("127.0.0.1", ["*.example"], "lab.example:1", "lab.example.org"),
        ("lab.example", [], "lab.example:5006", "example:5006"),
        ("192.0.2.1", [], "192.0.2.1:5006", "192.0.2.2:5006"),
        ("0.0.0.0", [], "192.0.2.1:5006", "lab.example:5006"),
        ("0.0.0.0", [], "node:5006", "node.example.org"),
        ("0.0.0.0", [], "node.example:5006", "example"),
    ],
)
def test_the_options_say_which_names_are_known(monkeypatch, host, origins, known, unknown):
    monkeypatch.setattr(socket, "gethostname", lambda: "node")
    monkeypatch.setattr(socket, "getfqdn", lambda: "node.example")
    matcher = UnknownHost(host, origins)
    assert (matcher.knows(known), matcher.knows(unknown)) == (True, False)


def test_a_busy_port_or_a_missing_store_is_bad_input(home, stores, command):
    busy = command("explore", stores["grid"], "--port", str(urlsplit(home).port), status=2)
    assert "give another --port" in busy.stderr
    with pytest.raises(sweep.InputError, match="must be only a host and port"):
        explore({}, "127.0.0.1", 0, ["https://example.org/x"], False, print)
    assert "There is no store" in command("explore", "nothing.zarr", status=2).stderr
