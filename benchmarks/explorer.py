"""Figures, the report and the explorer, beside the same means plotted by xarray, hvPlot and Panel.

The scores are random numbers put straight into stores, which is quicker than simulating them. The
browser shares both cores, and times run until it has painted.
"""

import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from results import SUMMARY
from timing import SEED, command, print_row, python, row, scratch_folder, seconds

import sweep
from sweep.catalog.variables import SCORES, Home, sizes, variables
from sweep.store.contents import LONGEST_BLOCK
from sweep.store.location import Location
from sweep.store.results import Piece
from sweep.store.writing import writing
from sweep.study.load import load

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from browser import Tab, chromium, exploring
from servers import free_port

# Networks, and the lengths of the axes. The first two are on x and colour, and the third is held.
SHAPES = [(1000, 25, 5, 8), (10_000, 25, 5, 8)]
SIZES = "10⁶ networks; 10⁷"
RULES = ["strongest", "strict", "either"] * 3
_PAINTED = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
PLOT = """
import hvplot.pandas, panel as pn, xarray as xr
ds = xr.open_zarr("{}", consolidated=False, chunks=None)

def figure(rule):
    f1 = ds.f1.sel(scenario=ds.inference_level == 0.001, rule=rule).squeeze().load()
    error = 1.96 * f1.std("network") / f1.count("network") ** 0.5
    table = xr.Dataset(dict(f1=f1.mean("network"), error=error)).to_dataframe()
    place = dict(x="hosts_count", y="f1", by="measurement_noise")
    marks = table.hvplot.line(**place) * table.hvplot.scatter(**place)
    return marks * table.hvplot.errorbars(**place, yerr1="error")
"""
SAVE = 'hvplot.save(figure("either"), "plain.html", resources="inline")\n'
SERVE = """
def page():
    rule = pn.widgets.Select(name="Rule", options=["either", "strongest", "strict"])
    return pn.Column(rule, pn.bind(lambda r: pn.Column(figure(r), pn.pane.Str(r + "!")), rule))

server = pn.io.server.get_server(page, {0}, "127.0.0.1", websocket_origin=["127.0.0.1:{0}"])
server.start()
print(flush=True)
server.io_loop.start()
"""


def random_results(generator, networks):
    """Return the results of some networks, in which everything but the scores is 1."""
    counts, lengths = generator.integers(1, 22, (2, networks, 1, 4)), sizes(10) | {"time": 1}
    ones = {
        name: np.ones([networks, *(lengths[d] for d in variable.dims if d != "estimator")])
        for name, variable in variables([]).items()
        if variable.home is Home.ROOT
    }
    return ones | dict.fromkeys(SCORES[:-1], counts[0] / counts.sum(axis=0))


def make(networks: int, hosts: int, noises: int, levels: int) -> Path:
    """Write a store of random scores, whose three axes have these lengths."""
    study, store = Path(f"{networks}.toml"), Path(f"{networks}.zarr")
    study.write_text(
        f"networks = {networks}\ndetail = 0\n[vary]\n"
        f"inference.level = {[(n + 1) / 1000 for n in range(levels)]}\n"
        f"measurement.noise = {[n / 100 for n in range(noises)]}\n"
        f"hosts.count = {[20 * (n + 1) for n in range(hosts)]}\n"
        '[figures.first]\nx = "hosts.count"\ncolour = "measurement.noise"\n'
    )
    generator = np.random.default_rng(SEED)
    with writing(Location.of(store), load(study)) as writer:
        for scenario in range(hosts * noises * levels):
            for start in range(0, networks, LONGEST_BLOCK):
                block = range(start, min(start + LONGEST_BLOCK, networks))
                writer.add(Piece(scenario, block, random_results(generator, len(block))))
            if scenario % 16 == 15:
                writer.flush()
        writer.flush()
    return store


@contextmanager
def ours(browser, store):
    """Open `sweep explore`, and give its page and a function that changes the slice."""
    with exploring(store, errors=Path("log")) as url:
        tab = Tab(browser, url)
        tab.context.unroute_all()
        tab.open()
        yield tab.page, partial(tab.choose, "Scoring rule")
        assert not tab.faults, tab.faults
        tab.context.close()


@contextmanager
def theirs(browser, store):
    """Do the same for a plain Panel app, which draws each slice anew."""
    port, page = free_port(), browser.new_page()
    line = [sys.executable, "-c", PLOT.format(store) + SERVE.format(port)]

    def choose(rule):
        page.get_by_label("Rule").select_option(rule)
        page.get_by_text(f"{rule}!").wait_for()

    with subprocess.Popen(line, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            page.goto(f"http://127.0.0.1:{port}/")
            page.get_by_text("either!").wait_for()
            page.wait_for_function("Bokeh.documents[0].is_idle")
            yield page, choose
        finally:
            page.close()
            server.terminate()


def browsing(session):
    """Return the seconds from the command to the first view, and for a changed slice."""
    start = time.perf_counter()
    with session as (page, choose):
        first = time.perf_counter() - start
        changes = (lambda rule=rule: (choose(rule), page.evaluate(_PAINTED)) for rule in RULES)
        return first, statistics.median(map(seconds, changes))


def figures(store):
    """Return two functions that each make a page of the first figure: ours, and the peer's."""
    return (
        lambda: sweep.plot(store)._repr_html_(),
        partial(exec, PLOT.format(store) + SAVE, {}),
    )


def main() -> None:
    stores, peer = [make(*shape) for shape in SHAPES], "xarray, hvPlot"
    row("`plot`", SIZES, peer, python=map(figures, stores))
    reports = (
        (
            command("report", store, "--out", "ours.html"),
            python(PLOT.format(store) + SAVE + SUMMARY),
        )
        for store in stores
    )
    row("`sweep report`", SIZES, peer, command=reports)
    with chromium() as browser:
        # By store, round, contender and step.
        times = [
            [[browsing(s(browser, store)) for s in (ours, theirs)] for _ in "12"]
            for store in stores
        ]
    for step, name in enumerate(("start and first view", "a changed slice")):
        best = np.min(times, axis=1)[..., step]
        print_row(f"`sweep explore`: {name}", SIZES, f"{peer}, Panel", {"command": best})


if __name__ == "__main__":
    with scratch_folder():
        main()
