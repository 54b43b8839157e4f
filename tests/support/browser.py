"""Real Chromium, and the explorer as its user sees it."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pandas as pd
from playwright.sync_api import expect, sync_playwright
from servers import alone

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_PLOTTED = """([panel, glyph]) => {
    const figure = [...Bokeh.index.all_views()].find(v => v.model.name == `panel ${panel}`).model
    return figure.renderers.filter(r => r.glyph.type == glyph).map(r => Object.fromEntries(
        Object.entries(r.data_source.data).map(([name, values]) => [name, Array.from(values)])))
}"""
# Where a point lies on the screen, once its panel is painted and has not moved for three frames.
_PIXEL = """async ([panel, x, y]) => {
    for (let last = null, still = 0, frames = 0; frames < 2000; frames++) {
        await new Promise(requestAnimationFrame)
        const view = [...Bokeh.index.all_views()].find(v => v.model.name == `panel ${panel}`)
        if (!view?.has_finished()) continue
        view.el.scrollIntoView({block: "nearest"})
        const box = view.canvas_view.el.getBoundingClientRect(), {x_scale, y_scale} = view.frame
        const place = [box.left + x_scale.compute(x), box.top + y_scale.compute(y)]
        still = `${place}` == last ? still + 1 : 0
        last = `${place}`
        if (still == 3) return place
    }
}"""
# The left and right edges of every panel.
_SIDES = """() => [...Bokeh.index.all_views()]
    .filter(v => v.model.name?.startsWith("panel ")).map(v => v.el.getBoundingClientRect())"""


@alone()
def _executable(playwright):
    """The system's Chromium if there is one. Else root gets Debian's, and others Playwright's."""
    own = playwright.chromium.executable_path
    if not (shutil.which("chromium") or Path(own).exists()):
        if shutil.which("apt-get") and os.geteuid() == 0 and _is_debian():
            subprocess.run(["apt-get", "update", "-qq"], check=True)
            line = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", "chromium"]
            subprocess.run(line, check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
        else:
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    return shutil.which("chromium") or own


def _is_debian():
    return "\nID=debian\n" in Path("/etc/os-release").read_text()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=_executable(playwright), args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def exploring(*arguments, errors):
    """The address of `sweep explore`. What it logs goes to the file `errors`."""
    line = [sys.executable, "-m", "sweep", "explore", *arguments, "--no-browser", "--port", "0"]
    with (
        errors.open("w") as log,
        subprocess.Popen(line, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            url = server.stdout.readline().strip()
            assert url, errors.read_text()
            yield url
        finally:
            server.terminate()


class Tab:
    """A page that lists its console errors, and its requests beyond `home`, which it blocks."""

    def __init__(self, browser, home):
        self.home, self.faults = home, []
        self.context = browser.new_context(
            viewport={"width": 1300, "height": 1000},
            permissions=["clipboard-read", "clipboard-write"],
        )
        self.context.route(lambda url: not url.startswith(home), self._block)
        self.page = self.context.new_page()
        self.page.on("console", self._log)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message))

    def _log(self, line):
        if line.type == "error" or (line.type == "warning" and "[bokeh" in line.text):
            self.faults.append(line.text)

    def _block(self, route):
        self.faults.append(f"asked for {route.request.url}")
        route.abort()

    def open(self, query=""):
        self.page.goto(f"{self.home}?{query}")
        expect(self.page.locator(".caption p")).to_be_visible(timeout=60_000)
        self.page.wait_for_function("() => Bokeh.documents[0].is_idle")

    @contextmanager
    def redrawing(self):
        """The URL changes last, in the same message as the figure."""
        before = self.page.url
        yield
        self.page.wait_for_function("url => location.href != url", arg=before, timeout=30_000)

    def choose(self, title, label):
        with self.redrawing():
            self.page.get_by_label(title, exact=True).select_option(label=label)

    def press(self, name):
        with self.redrawing():
            self.page.get_by_role("button", name=name).click()

    def plotted(self, glyph="Scatter", panel=0, which=0):
        """The data that the browser has for one of a panel's glyphs of this Bokeh type."""
        table = pd.DataFrame(self.page.evaluate(_PLOTTED, [panel, glyph])[which])
        if glyph == "Quad":
            return table.assign(x0=table.left, y0=table.bottom, x1=table.right, y1=table.top)
        return table

    def pixel(self, x, y, panel=0):
        return self.page.evaluate(_PIXEL, [panel, float(x), float(y)])

    def click(self, x, y, panel=0):
        with self.redrawing():
            self.page.mouse.click(*self.pixel(x, y, panel))

    def hover(self, x, y, panel=0):
        """The one tooltip that shows there, as a dictionary."""
        tooltip = self.page.locator(".bk-tooltip-content:visible")
        place = self.pixel(x, y, panel)
        self.page.mouse.move(0, 0)
        expect(tooltip).to_have_count(0)
        self.page.mouse.move(*place)
        expect(tooltip).to_have_count(1)
        titles = tooltip.locator(".bk-tooltip-row-label").all_inner_texts()
        values = tooltip.locator(".bk-tooltip-row-value").all_inner_texts()
        assert len(set(titles)) == len(titles)
        return {title.rstrip(": "): value for title, value in zip(titles, values, strict=True)}

    def asked(self, *names):
        """The labels at which the URL holds these dimensions."""
        query = parse_qs(urlsplit(self.page.url).query)
        return [query[f"at.{name}"][0] for name in names]

    def assert_fits(self, width):
        """In a window so wide, all panels and a legend come to lie within it."""
        self.page.set_viewport_size({"width": width, "height": 1000})
        self.page.wait_for_function(
            f"""() => ({_SIDES})().every(p => 0 <= p.left && p.left + 50 < p.right
                && p.right <= {width}) && document.documentElement.scrollWidth <= {width}""",
            timeout=10_000,
        )
        legend = self.page.locator(".legend .entry").last.bounding_box()
        assert 0 < legend["x"] < width - legend["width"]

    def text(self, part):
        return self.page.locator(f".{part} :is(p, pre, h2)").last.inner_text()
