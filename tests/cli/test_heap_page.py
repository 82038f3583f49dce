"""The page of `heap report --html`, in headless Chromium."""
import itertools
from pathlib import Path

import pytest
from support.browser import Browser
from support.heap_processes import NO_ACCESS_COUNTS, SIGNAL, interval, site, write_process
from support.heap_profiles import raw_dump
from support.heap_reports import SYMBOLS, Program, blocks, report
from support.tools import clang, profmill, tool

MIB = 1 << 20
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
        self.texts, self.click, self.press = browser.texts, browser.click_on, browser.press

    def open(self, *arguments, **view):
        report(*arguments, "--profiled-binary", self.program.path, "--html=page.html")
        self.browser.open("page.html", **view)

    def flame(self, expression):
        return self.get(f"page.then(({{flame}}) => {expression})")

    def show(self, contexts, *arguments, **view):
        self.open(self.program.write("raw", contexts), *arguments, **view)

    def boxes(self, depth):
        """The names in a row of the graph, each with its percentage of the width."""
        return dict(self.flame(f"""flame.rows[{depth}].map(({{box, left, right}}) =>
            [box?.function.name ?? "rest", Math.round(100 * (right - left) / flame.width)])"""))

    def graph_point(self, share, depth):
        area = self.flame("flame.canvas.getBoundingClientRect().toJSON()")
        return area["x"] + share * area["width"], area["y"] + 20 * depth + 10

    def pixel(self, share, depth):
        return self.flame(f"""[...flame.canvas.getContext("2d")
            .getImageData({share} * flame.width, {20 * depth + 1}, 1, 1).data]""")

    def search(self, text):
        self.press("/", *text)

    def column(self, title):
        return self.texts(f".site td:nth-child({self.texts('th').index(title) + 1})")


@pytest.fixture
def page(browser, program):
    yield Page(browser, program)
    browser.check_clean()
    assert {url.split("#")[0] for url in browser.requested()} == {
        Path("page.html").resolve().as_uri()}


def test_metrics_and_directions(page):
    page.show(CONTEXTS)
    assert page.texts("#metrics strong") == ["8.00 GiB", "100", "0", "1.00 GiB"]
    assert page.boxes(2) == {"a": 75, "b": 25}
    page.click("#metrics button", "Blocks")
    assert page.boxes(2) == {"b": 98, "a": 2}
    page.click("#sites-first")
    assert page.boxes(1) == {"d": 95, "c": 5}


def test_pointing_and_zooming(page):
    page.show(CONTEXTS)
    page.browser.point(*page.graph_point(0.9, 2))
    assert page.texts("#tip code, #tip p:last-child") == [
        "b", "Allocated: 2.00 GiB · 25.0% · 2 contexts"]
    page.browser.click(*page.graph_point(0.9, 2))
    assert (page.boxes(2), page.boxes(3)) == ({"b": 100}, {"c": 50, "d": 50})
    page.click("#reset")
    assert page.boxes(2) == {"a": 75, "b": 25}


def test_search(page):
    page.show(CONTEXTS)
    plain = page.pixel(0.9, 2)
    page.search("PROG.C:3")
    assert page.texts("#matched") == ["2.00 GiB (25.0%) matches"]
    assert page.pixel(0.9, 2) != plain and page.pixel(0.5, 2)[3] < 128
    page.click("#only")
    assert page.boxes(2) == {"b": 100}


def test_the_table_sorts_and_unfolds(page):
    page.show(CONTEXTS)
    assert page.texts(".site code, .verdict") == ["c", "not cold", "d", "cold"]
    for order in (["d", "c"], ["c", "d"]):
        page.click("th button", "Blocks")
        assert page.texts(".site code") == order
    page.click(".site", "c")
    assert page.texts("#context") == ["Context 1 of 2: 3"]
    assert page.texts(".detail code") == ["c", "b", "main"]
    assert "lifetime 5 ms (needs 200 s)" in page.texts(".detail")[0]


def test_every_context_of_a_site_can_be_seen(page):
    page.show(CONTEXTS)
    page.click(".site", "c")
    assert page.texts(".detail code") == ["c", "a", "main"]
    page.click("#next-context")
    assert page.texts("#context, .detail code") == ["Context 2 of 2: 1.00 GiB", "c", "b", "main"]
    page.press("Enter")
    assert page.texts(".detail code") == ["c", "a", "main"]


@pytest.mark.parametrize("width", [1280, 400])
def test_by_keyboard_alone(page, width):
    page.show(CONTEXTS, width=width)
    page.press("g", "ArrowDown", "ArrowDown", "ArrowRight")
    assert page.texts("#tip code") == ["b"] and page.browser.in_window("#tip") == [True]
    page.press("Enter")
    assert page.boxes(2) == {"b": 100}
    page.press("Escape")
    assert page.boxes(2) == {"a": 75, "b": 25}
    page.press("Tab")
    assert page.browser.focused() == "sort-site"

    page.press("s", "Tab", "Enter")
    assert page.browser.focused() == "site-2"
    assert page.texts(".detail code") == ["d", "b", "main"]
    page.get("addEventListener('keydown', (event) => window.swallowed = event.defaultPrevented)")
    page.press("c", ctrl=True)
    assert page.get("swallowed") is False
    page.press("Tab")
    assert page.browser.focused() == "find"
    page.get("document.querySelector('.detail').scrollIntoView()")
    assert page.browser.in_window(".detail li") == [True] * 3
    assert not page.browser.scrolls_sideways()
    page.press("?")
    assert "Go to the graph" in page.texts("#help dd")


@pytest.mark.parametrize("width", [1280, 400])
def test_a_search_counts_and_opens_only_what_matches(page, width):
    page.show(CONTEXTS, width=width)
    page.search("prog.c:3")
    assert page.column("Allocated") == ["1.00 GiB", "1.00 GiB"]
    page.click(".site", "c")
    assert page.texts(".detail code") == ["c", "b", "main"]
    assert page.texts(".detail mark code, #context") == ["Matching context 1 of 1: 1.00 GiB", "b"]


def test_a_match_is_brought_into_view(page):
    deep = "main " + "a b " * 30
    page.show([("main c", blocks(1 << 30)), (deep + "e", blocks(64)), ("main d e", blocks(8))])
    page.search("prog.c:6")
    visible = """flame.rows.flatMap((row, depth) => row.filter(({box, left, right}) =>
        box?.function?.name === "e" && right - left > 40 && 20 * depth >= flame.scroller.scrollTop
        && 20 * depth < flame.scroller.scrollTop + flame.height).map(() => depth))"""
    assert page.flame(visible) == [62]
    page.press("Enter")
    assert page.flame(visible) == [3]


def test_folders_and_displayed_names_are_searched(page):
    page.show([("main long", blocks(8)), ("main a", blocks(24))])
    shown, = [name for name in page.texts(".site code") if name != "a"]
    assert shown == "ns::Table<…>::insert"
    for query, share in ((shown, "25.0%"), ("Table::insert", "25.0%"), ("/prog.c", "100.0%")):
        page.search(query)
        assert share in page.texts("#matched")[0]
        page.press("Escape", "Escape")


@pytest.mark.parametrize("width", [1280, 400])
def test_the_view_survives_reload_back_and_forward(page, width):
    def view():
        return (page.texts("[aria-pressed=true], [aria-sort], .site code, #context, #matched"),
                page.get("search.value"), page.flame("flame.range"))

    page.show(CONTEXTS, width=width)
    views = [view()]
    for step in (lambda: page.click("#metrics button", "Blocks"),
                 lambda: page.click("#sites-first"),
                 lambda: page.browser.click(*page.graph_point(0.5, 1)),
                 lambda: page.click("th button", "Site"),
                 lambda: page.click(".site", "c"),
                 lambda: page.click("#next-context"),
                 lambda: page.search("prog.c:2")):
        step()
        assert view() != views[-1]
        views.append(view())
    page.browser.reload()
    assert view() == views[-1]
    for earlier in reversed(views[:-1]):
        page.browser.go(-1)
        assert view() == earlier
    for later in views[1:]:
        page.browser.go(1)
        assert view() == later


def test_namesakes_are_told_apart(page):
    types = ["int", "long", "char *", "char **", "Pair<int, int>", "Pair<int, long>"]
    scope = "a_library_with_a_long_name::and_a_long_inner_namespace"
    for folder, size in (("one", 1000), ("two", 3000)):
        Path(folder).mkdir()
        Path(folder, "util.c").write_text(f"""#include <stdlib.h>
            static void *grow(void) {{ return malloc({size}); }}
            void *{folder}(void) {{ return grow(); }}""")
    Path("main.cpp").write_text(f"""extern "C" void *one(), *two();
        template <class A, class B> struct Pair {{}};
        namespace {scope} {{
        template <class T, class U = Pair<char, char>> struct Pool {{
            static void *take() {{ return new char[10]; }} }}; }}
        int main() {{ {"".join(f"{scope}::Pool<{each}>::take();" for each in types)}
            one(); two(); }}""")
    clang(22, "-g", "-c", "one/util.c", "-o", "one.o")
    clang(22, "-g", "-c", "two/util.c", "-o", "two.o")
    clang(22, "-g", "main.cpp", "one.o", "two.o", "-lstdc++", "-o", "app")
    profmill("heap", "run", "--html=page.html", "--", "./app")
    page.browser.open("page.html", "#sites-first=1&only=1&q=grow")
    assert page.texts(".site .place") == ["two/util.c:2", "one/util.c:2"]
    assert page.flame("""flame.rows[1].map(({box}) =>
        [box.function.file.split("/").at(-2), box.amount])""") == [["two", 3000], ["one", 1000]]
    page.browser.open("page.html", "#q=Pool")
    assert len(set(page.texts(".site code"))) == len(types)
    assert page.texts(".site .place") == ["main.cpp:5"] * len(types)
    assert not any(page.browser.each(".site td", "e.scrollWidth > e.clientWidth"))


def write_server(program):
    """`a` stays, `b` grows by 1 MiB every 100 ms, `c` spikes twice and `e` is a mapping."""
    spikes = {3: 20 * MIB, 8: 60 * MIB}
    return write_process(
        "raw", program,
        [site("main a", 4 * MIB, live=4 * MIB),
         site("main b", 10 * MIB, series=[i * MIB for i in range(11)]),
         site("main c", 80 * MIB), site("main d", 5000, live=5000, lost=5000)],
        [site("main e", 2 * MIB, peak=2 * MIB)], rss=90 * MIB, timeline=[
            interval(100 * i, {0: 4 * MIB, 1: i * MIB, **({2: spikes[i]} if i in spikes else {})},
                     {0: 2 * MIB}, last=(4 + i) * MIB, rss=90 * MIB) for i in range(1, 11)])


@pytest.mark.parametrize("width", [1280, 400])
def test_a_moment_or_a_range_of_the_timeline_shows_its_sites(page, width):
    def rows(title):
        return dict(zip(page.texts(".site code"), page.column(title)))

    def point(ms):
        page.get("chart.scrollIntoView()")
        area = page.get("chart.getBoundingClientRect().toJSON()")
        return area["x"] + 66 + (area["width"] - 76) * ms / 1000, area["y"] + 50

    page.open(write_server(page.program), width=width)
    assert page.texts("#spikes button") == ["27.0 MiB at 295 ms", "72.0 MiB at 795 ms"]
    page.click("#spikes button")
    assert rows("At 295 ms") == {"c": "20.0 MiB", "a": "4.00 MiB", "b": "3.00 MiB", "e": "2.00 MiB"}
    page.press("t", "Escape", "ArrowLeft")
    page.browser.reload()
    assert rows("At 795 ms")["c"] == "60.0 MiB"
    page.browser.click(*point(550))
    assert rows("At 495 ms") == {"b": "5.00 MiB", "a": "4.00 MiB", "e": "2.00 MiB"}
    page.press("ArrowRight", "ArrowRight", shift=True)
    assert rows("Growth") == {"b": "+2.00 MiB", "a": "–", "e": "–"}

    page.browser.drag(point(150)[0], *point(650))
    assert rows("Growth") == {"b": "+5.00 MiB", "a": "–", "c": "–", "e": "–"}
    assert page.boxes(2) == {"b": 100} and not page.browser.scrolls_sideways()
    assert width == 400 or rows("Highest")["c"] == "20.0 MiB"
    page.click("#whole-run")
    assert rows("Allocated")["c"] == "80.0 MiB"
    page.browser.go(-1)
    assert rows("Growth")["b"] == "+5.00 MiB"


def test_lost_mapped_and_growing(page):
    page.open(write_server(page.program))
    for title, first in (("Lost", ("d", "4.88 KiB")), ("Mapped", ("e", "2.00 MiB"))):
        page.click("#metrics button", title)
        assert (page.texts(".site code")[0], page.column(title)[0]) == first
    assert page.texts(".site:has(.tag) :is(code, .tag)") == ["b", "↗ growing 10.0 MiB/s"]
    assert "90.0 MiB" in page.texts("#headline")[0]
    assert page.texts(".verdict, #process, #processes") == []


def test_a_wrapper_is_pointed_out(page):
    page.show([(f"main {name} a", blocks(100)) for name in "bcde"])
    assert page.texts(".site .tag") == ["wrapper of 4 callers"]


def test_processes_and_what_is_unknown(page):
    write_process("one", page.program, [site("main a", 900, peak=900, live=9, lost=9)], pid=1,
                  command="<b>first", timeline=[interval(50, {0: 900})])
    write_process("two", page.program, [site("main b", 70, peak=70, live=70)], pid=2,
                  flags=NO_ACCESS_COUNTS, ending=(SIGNAL, 11), timeline=[interval(20, {0: 70})])
    page.open("one", "two", "--per-process")
    assert page.texts("#process-rows td:first-child") == [
        "'<b>first' (pid 1) exited", "'prog' (pid 2) crashed with SIGSEGV"]
    assert "crashed with SIGSEGV" in page.texts(".note")[0]
    assert page.column("Lost") == ["9 B", "unknown"]
    assert page.texts(".chain") == ["in <b>first (pid 1)", "in prog (pid 2)"]
    page.get("document.getElementById('process').focus()")
    page.press("ArrowDown", "Tab", "Home")
    assert (page.texts(".site code"), page.column("At 15 ms")) == (["b"], ["70 B"])


def test_names_stay_text(page):
    page.open(page.program.write("<img src=x>", [("less odd markup", blocks(8))]))
    page.click(".site")
    page.get("scrollTo(0, 0)")
    page.browser.point(*page.graph_point(0.5, 3))
    assert page.texts(".detail code") == [SYMBOLS["markup"], SYMBOLS["odd"], "ns::operator<"]
    assert page.texts("#tip code, #title") == ["<img src=x>", SYMBOLS["markup"]]
    assert page.texts("b, img") == [] and page.get("window.broken") is None


def test_a_comparison_shows_growth(page):
    page.program.write("base", [("main a c", blocks(7 << 30)), CONTEXTS[1]])
    page.show(CONTEXTS, "--diff=base")
    assert page.column("Allocated") == ["+1.00 GiB", "−1.00 GiB"]
    assert page.column("Before") == ["–", "8.00 GiB"]
    assert page.column("After") == ["1.00 GiB", "7.00 GiB"]
    assert page.browser.each(".site", "e.querySelector('.tag:not(.verdict)')?.textContent") == [
        "new", None]
    page.click(".site button", "c")
    assert page.texts(".detail li code") == ["c", "a", "main"]
    assert page.texts("#context") == ["Context 1 of 2: −1.00 GiB (7.00 GiB → 6.00 GiB)"]
    assert page.boxes(3) == {"d": 100}
    page.browser.open("page.html", width=400)
    assert page.texts(".chain")[1] == "−1.00 GiB (8.00 GiB → 7.00 GiB)"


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
    assert page.flame("flame.rows.flat().length") < 1000
    page.browser.click(*page.graph_point(0.005, 2))
    assert len(page.boxes(2)) == 1 and len(page.boxes(3)) == 10
    page.press("/")
    page.browser.call("Input.insertText", text="operator<")
    assert page.texts("#listed") == ["50 of 81,902, counting only stacks that match"]
    page.click("#more")
    assert len(page.texts(".site")) == 100
