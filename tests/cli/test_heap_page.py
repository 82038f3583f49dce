"""The page of `heap report --html`, in headless Chromium."""
import itertools
from pathlib import Path

import pytest
from support.browser import Browser
from support.heap_profiles import raw_dump
from support.heap_reports import SYMBOLS, Program, blocks, report
from support.tools import tool

CONTEXTS = [
    ("main a c", blocks(6 << 30, count=2)),
    ("main b c", blocks(1 << 30, count=3)),
    ("main b d", blocks(1 << 30, count=95, lifetime=300_000, density=0)),
]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("heap") / "prog")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tool("chromium"), tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


class Page:
    def __init__(self, browser, program):
        self.browser, self.program, self.get = browser, program, browser.evaluate

    def open(self, *arguments, **view):
        report(*arguments, "--profiled-binary", self.program.path, "--html=page.html")
        self.browser.open("page.html", **view)
        self.get("page.then((made) => { window.flame = made.flame; })")

    def show(self, contexts, *arguments, **view):
        self.open(self.program.write("raw", contexts), *arguments, **view)

    def boxes(self, depth):
        """The names in a row of the graph, each with its percentage of the width."""
        return dict(self.get(f"""flame.rows[{depth}].map(({{box, left, right}}) =>
            [box?.function.name ?? "rest", Math.round(100 * (right - left) / flame.width)])"""))

    def graph_point(self, share, depth):
        area = self.get("flame.canvas.getBoundingClientRect().toJSON()")
        return area["x"] + share * area["width"], area["y"] + 20 * depth + 10

    def pixel(self, share, depth):
        return self.get(f"""[...flame.canvas.getContext("2d")
            .getImageData({share} * flame.width, {20 * depth + 1}, 1, 1).data]""")

    def texts(self, selector):
        return self.get(f"[...document.querySelectorAll('{selector}')].map((e) => e.textContent)")

    def press(self, selector, label=""):
        self.get(f"""[...document.querySelectorAll('{selector}')]
            .find((e) => e.textContent.startsWith("{label}")).click()""")

    def search(self, text):
        self.browser.call("Input.dispatchKeyEvent", type="keyDown", key="/")
        self.browser.call("Input.insertText", text=text)


@pytest.fixture
def page(browser, program):
    yield Page(browser, program)
    assert browser.seen("Runtime.exceptionThrown") == []
    assert "error" not in [each["entry"]["level"] for each in browser.seen("Log.entryAdded")]
    assert [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")] == [
        Path("page.html").resolve().as_uri()]


def test_metrics_and_directions(page):
    page.show(CONTEXTS)
    assert page.texts("#metrics strong") == ["8.00 GiB", "100", "0", "1.00 GiB"]
    assert page.boxes(2) == {"a": 75, "b": 25}
    page.press("#metrics button", "Blocks")
    assert page.boxes(2) == {"b": 98, "a": 2}
    page.press("#sites-first")
    assert page.boxes(1) == {"d": 95, "c": 5}


def test_pointing_and_zooming(page):
    page.show(CONTEXTS)
    page.browser.point(*page.graph_point(0.9, 2))
    assert page.texts("#tip code, #tip p:last-child") == [
        "b", "Allocated: 2.00 GiB · 25.0% · 2 contexts"]
    page.browser.click(*page.graph_point(0.9, 2))
    assert (page.boxes(2), page.boxes(3)) == ({"b": 100}, {"c": 50, "d": 50})
    page.press("#reset")
    assert page.boxes(2) == {"a": 75, "b": 25}


def test_search(page):
    page.show(CONTEXTS)
    plain = page.pixel(0.9, 2)
    page.search("PROG.C:3")
    assert page.texts("#matched") == ["2.00 GiB (25.0%) matches"]
    assert page.pixel(0.9, 2) != plain and page.pixel(0.5, 2)[3] < 128
    page.press("#only")
    assert page.boxes(2) == {"b": 100}


def test_the_table_sorts_and_unfolds(page):
    page.show(CONTEXTS)
    assert page.texts(".site code, .verdict") == ["c", "not cold", "d", "cold"]
    for order in (["d", "c"], ["c", "d"]):
        page.press("th button", "Blocks")
        assert page.texts(".site code") == order
    page.press(".site", "c")
    assert page.texts(".detail code") == ["c", "b", "main"]
    assert "lifetime 5 ms (needs 200 s)" in page.texts(".detail")[0]


def test_names_stay_text(page):
    page.open(page.program.write("<img src=x>", [("less odd markup", blocks(8))]))
    page.press(".site")
    page.browser.point(*page.graph_point(0.5, 3))
    assert page.texts(".detail code") == [SYMBOLS["markup"], SYMBOLS["odd"], "ns::operator<"]
    assert page.texts("#tip code, #title") == ["<img src=x>", SYMBOLS["markup"]]
    assert page.texts("b, img") == [] and page.get("window.broken") is None


def test_a_comparison_shows_growth(page):
    page.program.write("base", [("main a c", blocks(7 << 30)), CONTEXTS[1]])
    page.show(CONTEXTS, "--diff=base")
    assert page.texts(".site td:nth-child(2)") == ["+1.00 GiB", "−1.00 GiB"]
    assert page.boxes(3) == {"d": 100}


def test_an_empty_profile(page):
    page.show([])
    assert page.texts("#overview, #advice") == ["1 run · 0 sites · 0 contexts",
                                                "Nothing was allocated."]


def test_light_and_dark(page):
    brightness = {}
    for scheme in ("light", "dark"):
        page.show(CONTEXTS, scheme=scheme)
        brightness[scheme] = sum(page.pixel(0.5, 2)[:3])
    assert brightness["light"] > 450 > brightness["dark"] > 0


def test_200000_contexts_cost_only_what_is_visible(page):
    addresses = [page.program.addresses[name] for name in SYMBOLS][:10]
    stacks = itertools.islice(itertools.product(addresses, repeat=6), 200_000)
    Path("raw").write_bytes(raw_dump(page.program.binary, [(stack, {"TotalSize": 8})
                                                           for stack in stacks]))
    page.open("raw", "--callers=6")
    assert page.texts("#overview") == ["1 run · 200,000 sites · 200,000 contexts"]
    assert page.get("document.querySelectorAll('*').length") < 1000
    assert page.get("flame.rows.flat().length") < 1000
    page.browser.click(*page.graph_point(0.005, 2))
    assert len(page.boxes(2)) == 1 and len(page.boxes(3)) == 10
    page.search("operator<")
    assert page.texts("#listed") == ["50 of 81,902 with a matching stack"]
    page.press("#more")
    assert len(page.texts(".site")) == 100
