"""The pages of `profmill cov --html` and of llvm-cov, in headless Chromium."""
from pathlib import Path

import pytest
from support.browser import Browser
from support.coverage_pages import SOURCES, build
from support.tools import BUILD, profmill, run, tool

WIDTHS = pytest.mark.parametrize("width", [1280, 400])
GRADE = "#file=src/lib/grade.cpp"


def git(folder, *arguments):
    run("git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments, cwd=folder)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Lines 6 and 10 of grade.cpp differ from HEAD, and line 7 of main.cpp is excluded."""
    folder = tmp_path_factory.mktemp("project")
    build(folder, {**SOURCES, "src/main.cpp": SOURCES["src/main.cpp"].replace(
        "return 9;", "return 9; // LCOV_EXCL_LINE")})
    grade = folder / "src/lib/grade.cpp"
    now = grade.read_text()
    grade.write_text(now.replace("= 100;", "= 99;").replace("return 1;", "return 2;"))
    git(folder, "init")
    git(folder, "add", "src")
    git(folder, "commit", "-m", "Start")
    grade.write_text(now)
    Path(folder, "base.info").write_text("SF:src/main.cpp\nDA:5,0\nend_of_record\n"
                                         "SF:src/lib/grade.cpp\nDA:15,1\nend_of_record\n")
    profmill("cov", "report", "raw", "--object=app", "--html=cov.html", "--changed=HEAD",
             "--by-test", "--baseline=base.info", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Page(tool("chromium"), tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


class Page(Browser):
    def evaluate(self, expression):
        """Looks only once the page has drawn what was asked of it."""
        super().evaluate("window.page?.then?.((page) => page.drawn()).then(() => {})")
        return super().evaluate(expression)

    def names(self):
        return self.each("#tree tbody th > :first-child", "e.textContent")

    def place(self):
        """The selected line, which must be in the window."""
        assert self.in_window(".line.selected") == [True]
        return self.each(".line.selected",
                         "`${e.closest('.file').dataset.path}:${e.firstChild.textContent}`")[0]

    def numbers(self, kind):
        return self.each(f".block > .line{kind}", "+e.firstChild.textContent")

    def details(self, selector):
        return [" ".join(text.split()) for text in self.texts(selector)]


@pytest.fixture
def page(chromium, project):
    chromium.show = lambda *fragment, **view: chromium.open(project / "cov.html", *fragment, **view)
    yield chromium
    chromium.check_clean()
    assert not chromium.scrolls_sideways()
    assert all(url.startswith(project.parent.as_uri()) for url in chromium.requested())


@WIDTHS
def test_the_tree_adds_up_sorts_and_folds(page, width):
    page.show(width=width)
    assert page.names() == ["src/", "lib/", "checks.h", "grade.cpp", "halve.cpp", "main.cpp"]
    assert page.texts("#tree tbody td:nth-child(3) span") == [
        "24/30", "16/22", "6/6", "7/13", "3/3", "8/8"]
    assert page.texts(".card strong")[0] == "80.0%"
    page.click_on("#tree th button", "Missed")
    assert page.names()[:3] == ["src/", "lib/", "grade.cpp"]
    page.click_on("#tree th button", "Missed")
    assert page.names() == ["src/", "main.cpp", "lib/", "checks.h", "halve.cpp", "grade.cpp"]
    page.click_on("#tree button", "lib/")
    assert page.names() == ["src/", "main.cpp", "lib/"]
    page.reload()
    assert page.names() == ["src/", "main.cpp", "lib/"]
    page.click_on("#flat")
    page.click_on("#tree th button", "Branches")
    assert page.names() == ["src/lib/grade.cpp", "src/main.cpp", "src/lib/checks.h",
                            "src/lib/halve.cpp"]


@WIDTHS
def test_by_keyboard_alone(page, width):
    page.show(width=width, height=500)
    page.press("j", "j")
    assert page.focused() == "lib/"
    page.press("ArrowLeft")
    assert page.names() == ["src/", "lib/", "main.cpp"]
    page.press("ArrowRight")
    assert len(page.names()) == 6
    page.press("ArrowDown", "ArrowDown", "Enter")
    assert page.texts(".file h2") == ["src/lib/grade.cpp"]
    for key, line in (("n", 6), ("n", 14), ("n", 6), ("b", 9), ("j", 10), ("B", 9), ("p", 6)):
        page.press(key)
        assert page.place() == f"src/lib/grade.cpp:{line}"
    page.press("b")
    assert page.place() == "src/lib/grade.cpp:9"
    page.press("Tab", "Enter")
    assert page.details(".decision p") == ["C1 score > 50 decides between 1 and 2",
                                           "C2 !late ✗ never decided alone"]
    page.press("b", "b")
    assert page.place() == "src/main.cpp:6"
    page.press("[", "u")
    assert page.focused() == "halve.cpp"
    page.press("?")
    assert "Next or previous uncovered line" in page.texts("#help dd")


def test_regions_branches_macros_and_instantiations_are_in_place(page):
    page.show(GRADE)
    assert page.numbers(".miss") == [6, 7, 8, 14, 15, 16]
    assert page.numbers(".part") == [4, 5, 9, 11]
    assert page.texts(".part u") == ["{", "7"]
    assert page.details(".branch") == ["score > 100 ✗ never true false 2",
                                       "!late true 1 ✗ never false",
                                       "score < 0 ✗ never true false 1"]
    page.press("a")
    assert "score > 50 true 1 false 1" in page.details(".branch")
    page.click_on(".macros summary")
    assert page.details(".macros p") == ["!(x) ✗ never true false 2", "0 false 2",
                                         "return -1 ✗ never ran"]
    marker = "getComputedStyle(e, '::before').content"
    assert set(page.each("code [title]", marker)) == {"none"}
    page.press("r")
    assert page.each("code [title]", marker) == ['"0"', '"1"', '"0"']

    page.show("#file=src/lib/checks.h")
    assert page.numbers(".miss") == [] and page.texts(".aside .line") == []
    page.click_on(".functions summary")
    assert page.texts(".functions td")[0].endswith("and 1 more")
    page.click_on(".instantiations summary")
    page.click_on(".instantiations details summary", "int magnitude<int>(int)")
    assert page.texts(".aside .miss code") == ["    return x;"]


@WIDTHS
def test_a_link_to_a_line_survives_reload_back_and_forward(page, width):
    page.show(width=width, height=400)
    page.click_on("#tree a", "grade.cpp")
    page.wait_for("document.querySelector('.line a[href]')")
    page.click_on(".line a", "15")
    assert page.evaluate("location.hash") == f"{GRADE}&line=15"
    page.click_on(".line a", "2")
    page.reload()
    assert page.place() == "src/lib/grade.cpp:2"
    page.go(-1)
    assert page.place() == "src/lib/grade.cpp:15"
    page.go(-2)
    assert len(page.names()) == 6 and page.texts(".line") == []
    page.go(2)
    assert page.place() == "src/lib/grade.cpp:15"
    page.show("#file=absent&line=x&sort=?&fold=99&test=77&view=none")
    assert len(page.names()) == 6


@WIDTHS
def test_search_finds_files_and_functions(page, width):
    page.show(GRADE, width=width)
    page.press("/", *"LIB al")
    assert page.names() == ["src/lib/halve.cpp"]
    page.press("Escape", *"never_c")
    assert page.names() == []
    assert page.details("#functions td") == ["never_called(int) src/lib/grade.cpp:14",
                                             "✗ never ran"]
    page.press("Enter")
    assert page.place() == "src/lib/grade.cpp:14"
    page.go(-1)
    assert page.evaluate("search.value") == "never_c" and len(page.texts("#functions tr")) == 1


@WIDTHS
def test_the_patch(page, width):
    page.show(width=width)
    assert page.texts(".card:nth-child(2) span") == ["Changed", "1 of 2"]
    page.press("c")
    assert page.numbers("") == list(range(3, 14)) and page.numbers(".changed") == [6, 10]
    page.press("n", "n")
    page.reload()
    assert page.place() == "src/lib/grade.cpp:6" and page.numbers("")[0] == 3
    page.click_on(".file h2 a")
    assert page.numbers("")[0] == 1 and page.numbers(".changed") == [6, 10]


@WIDTHS
def test_which_tests_ran_a_line(page, width):
    page.show(f"{GRADE}&line=9", width=width)
    assert page.texts("#line-tests a") == ["raw/high.profraw", "raw/low.profraw"]
    page.press("j")
    assert page.texts("#line-tests a") == ["raw/high.profraw"]
    page.click_on("#line-tests a")
    assert page.numbers(".other") == [11]
    page.click_on("#chosen-test button")
    assert page.numbers(".other") == []
    page.press("t")
    assert page.texts("#test-rows a, #test-rows .tag") == [
        "raw/high.profraw", "1 changed line", "raw/low.profraw"]
    page.click_on("#test-rows a", "raw/low")
    page.click_on("#test-rows a", "src/lib/grade.cpp")
    assert page.numbers(".other") == [10]


def test_other_files_stand_beside_a_source(page):
    page.show("#file=src/main.cpp")
    assert page.texts("#nearby a") == ["src/80.0%", "lib/72.7%", "main.cpp100.0%"]
    page.click_on("#nearby a", "lib/")
    assert page.focused() == "lib/"


@pytest.mark.parametrize("width", [400, 780, 1170])
def test_every_column_fits(page, width):
    page.show(width=width)
    assert page.in_window("#tree thead th") == [True] * 8
    assert min(page.each("#tree thead th", "e.clientWidth")) > 50


def test_a_failed_gate_is_told(page, project):
    profmill("cov", "report", "raw", "--object=app", "--html=gate.html", "--fail-under=lines=99",
             cwd=project, status=1)
    page.open(project / "gate.html")
    assert "Gate failed" in page.texts(".note")[-1] and "99" in page.texts(".note")[-1]


def test_exclusions_and_the_baseline(page):
    page.show("#file=src/main.cpp")
    assert (page.numbers(".excluded"), page.numbers(".gained")) == ([7], [5])
    assert page.texts(".line b[title='123456']") == ["123k"]
    page.show(GRADE)
    assert page.numbers(".lost") == [15]


def test_signs_do_not_rely_on_colour_in_either_theme(page):
    brightness = {}
    for scheme in ("light", "dark"):
        page.show(GRADE, scheme=scheme)
        signs = [page.each(f".{kind} > b", "getComputedStyle(e, '::after').content")[0]
                 for kind in ("hit", "part", "miss")]
        assert len(set(signs)) == 3
        brightness[scheme] = page.each(
            ".file", r"+getComputedStyle(e).backgroundColor.match(/\d+/)[0]")[0]
    assert brightness["light"] > 200 > 50 > brightness["dark"]


def test_source_stays_text(page):
    page.show("#file=src/lib/halve.cpp")
    page.wait_for("document.querySelector('.comment')")
    assert page.texts(".line code") == SOURCES["src/lib/halve.cpp"].splitlines()
    assert page.evaluate("document.images.length + (window.broken ?? 0)") == 0


def test_llvm_covs_pages_have_the_same_keys_and_links(page, project):
    show = [BUILD / "libexec/profmill/llvm-cov", "show", "app", "-instr-profile=raw",
            "-format=html"]
    run(*show, "-output-dir=pages", cwd=project)
    Path(project, "one.html").write_text(run(*show, cwd=project).stdout)
    page.open(project / f"pages/coverage{project}/src/lib/grade.cpp.html", "#L9", height=300)
    assert page.place() == "lib/grade.cpp:9"
    page.press("n")
    assert page.evaluate("location.hash") == "#L14"
    page.load("Input.dispatchKeyEvent", type="keyDown", key="u")
    assert page.focused() == "grade.cpp"
    page.press("/", *"never")
    assert page.each("#functions a", "e.href") == [
        f"{project.as_uri()}/pages/coverage{project}/src/lib/grade.cpp.html#L14"]

    page.open(project / "one.html")
    assert page.texts(".line") == []
    page.press("n")
    assert page.place() == "lib/grade.cpp:6"


def test_a_report_without_files(page, project):
    run(BUILD / "libexec/profmill/llvm-cov", "show", project / "app", "-empty-profile",
        "-format=html", "-name=absent", "-output-dir=out")
    page.open("out/index.html")
    page.press("j", "/", "x", "Enter")
    assert page.texts("#listed, #functions output") == ["0 of 0 files", "0 found"]


def test_500_files_cost_only_what_is_shown(page):
    headers = {f"src/d{i % 25}/f{i}.h": f"int f{i}_0(void) {{ return 0; }}\n" for i in range(500)}
    build(Path.cwd(), {**headers, "main.c": "".join(f'#include "{name}"\n' for name in headers)
                       + "int main(void) { return f0_0(); }\n"})
    profmill("cov", "report", "raw", "--object=app", "--html=cov.html")
    page.open("cov.html")
    assert len(page.names()) == 27
    assert page.evaluate("document.querySelectorAll('body :not(script)').length") < 1000
    page.press("/", *"f499_", "Enter")
    assert page.place() == "src/d24/f499.h:1"
