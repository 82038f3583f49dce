"""`llvm-cov show -format=html`, read as a client without scripts reads it."""
import json
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from support.coverage_pages import FLAGS, SOURCES, build, parse, read_page
from support.tools import BUILD, clang, llvm_profdata, run, tool

LLVM_COV = BUILD / "libexec/profmill/llvm-cov"
EVERYTHING = ["-show-branches=count", "-show-mcdc", "-show-expansions", "-show-mcdc-summary",
              "-show-instantiation-summary", "-show-line-counts-or-regions"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    build(folder, SOURCES)
    llvm_profdata("merge", "raw", "-o", "app.profdata", cwd=folder)
    return folder


def inputs(folder):
    return [folder / "app", f"-instr-profile={folder}/app.profdata"]


def show(folder, *arguments, program=LLVM_COV, output="out", **options):
    return run(program, "show", "-format=html", *inputs(folder), *arguments,
               *[f"-output-dir={output}"] * bool(output), **options)


def page_of(folder, name):
    return read_page(f"out/coverage{folder}/{name}.html")


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*")
                  if path.is_file())


def texts(node, name):
    return [" ".join(each.text.split()) for each in node.find(name)]


def rows_of(index):
    titles = texts(index.find("thead")[0], "th")
    return {row.children[0].text: dict(zip(titles, (cell.text for cell in row.children)))
            for row in index.find("tr")[1:]}


def build_one(source):
    build(Path.cwd(), {"a.c": source})
    llvm_profdata("merge", "raw", "-o", "app.profdata")
    return Path.cwd()


@pytest.mark.parametrize("options", [[], ["-show-directory-coverage"], ["-name=main"]])
def test_the_paths_are_llvms_and_every_link_leads_somewhere(project, options):
    show(project, *options)
    show(project, *options, program=tool("llvm-cov-22"), output="theirs")
    assert set(files_in("theirs")) >= set(files_in("out"))
    if "-name=main" not in options:
        assert files_in("out") == files_in("theirs")
    for path in Path("out").rglob("*.html"):
        page = read_page(path)
        for node in page.find("a") + page.find("link") + page.find("script"):
            target = node.attributes.get("href") or node.attributes.get("src") or ""
            assert (path.parent / unquote(target.split("#")[0])).exists()


@pytest.mark.parametrize("rules", ["llvm", ""])
def test_lines_and_totals_are_those_of_export(project, rules):
    env = {"PROFMILL_COV_RULES": rules} if rules else {}
    exporter = tool("llvm-cov-22") if rules else LLVM_COV
    show(project, *EVERYTHING, env=env)
    records = run(exporter, "export", "-format=lcov", *inputs(project)).stdout.split("SF:")[1:]
    assert len(records) == len(SOURCES)
    for record in records:
        path, *lines = record.splitlines()
        rows = read_page(f"out/coverage{path}.html").lines()
        source = Path(path).read_text().splitlines()
        assert [row.children[2].text for row in rows.values()] == source
        assert [f"DA:{number},{row.children[1].attributes.get('title') or row.children[1].text}"
                for number, row in rows.items() if row.children[1].text] == [
                    line for line in lines if line.startswith("DA:")]
        assert all(row.attributes["id"] == f"L{number}" for number, row in rows.items())

    data, = json.loads(run(exporter, "export", "-summary-only", *inputs(project)).stdout)["data"]
    summaries = {Path(each["filename"]).name: each["summary"] for each in data["files"]}
    index = rows_of(read_page("out/index.html"))
    for name, summary in {**summaries, "Totals": data["totals"]}.items():
        for title in ("Lines", "Branches", "Functions", "Instantiations", "Regions", "MC/DC"):
            tally = summary[title.lower().replace("/", "")]
            assert index[name][title].split()[-1] == (
                "{covered}/{count}".format(**tally) if tally["count"] else "–")


def test_details_follow_their_options(project):
    show(project)
    page = page_of(project, "src/lib/grade.cpp")
    assert page.find(".aside") == [] and texts(page, "u") == ["{", "7"]
    assert texts(page_of(project, "src/lib/checks.h"), "summary")[1:] == [
        "2 instantiations", "_Z9magnitudeIiET_S0_ ×1", "_Z9magnitudeIdET_S0_ ×1"]

    show(project, *EVERYTHING, "-show-instantiations=false")
    page = page_of(project, "src/lib/grade.cpp")
    assert {"score > 50 true 1 false 1", "!late true 1 ✗ never false",
            "!(x) ✗ never true false 2"} <= set(texts(page, ".branch"))
    assert "#define REQUIRE" in page.find(".expansion")[0].text
    decision, = page.find(".decision")
    assert texts(decision, "p") == ["C1 score > 50 decides between 1 and 2",
                                    "C2 !late ✗ never decided alone"]
    assert texts(decision, "tr") == ["SeenC1C2Result", "1F–F", "2TTT"]
    assert "regions" in page.find("main")[0].classes
    assert page_of(project, "src/lib/checks.h").find(".instantiations") == []

    show(project, "-show-branches=percent", "-Xdemangler=c++filt", "-show-regions")
    page = page_of(project, "src/lib/grade.cpp")
    assert "score > 50 true 50.00% false 50.00%" in texts(page, ".branch")
    assert "grade(int, bool)" in texts(page.find(".functions")[0], "a")
    assert {row.children[1].text for row in page.lines().values()} == {""}

    show(project, "-binary-counters")
    assert page_of(project, "src/lib/halve.cpp").lines()[3].children[1].text == "1"


def test_title_time_watermarks_columns_and_tabs(project):
    def level():
        return read_page("out/index.html").find("tfoot")[0].find("td")[1].classes

    show(project)
    assert level() == ["low"] and "Created: " in read_page("out/index.html").text
    assert "tab-size: 2;" in Path("out/style.css").read_text()
    show(project, "-coverage-watermark=90,50", "-project-title=<b>&", "-tab-size=7",
         "-show-created-time=false", "-show-region-summary=false", "-show-branch-summary=false")
    index = read_page("out/index.html")
    assert level() == ["medium"] and "Created: " not in index.text
    assert texts(index, "h1") == ["Coverage <b>&"]
    assert list(rows_of(index)["Totals"]) == ["Name", "Missed lines", "Lines", "Functions"]
    assert "tab-size: 7;" in Path("out/style.css").read_text()
    show(project, "-coverage-watermark=50,10")
    assert level() == ["high"]


def test_a_function_filter_narrows_the_pages_and_the_totals(project):
    show(project, "-name=never_called")
    assert list(page_of(project, "src/lib/grade.cpp").lines()) == [14, 15, 16]
    assert {name: row["Lines"] for name, row in rows_of(read_page("out/index.html")).items()} == {
        "grade.cpp": "0.0% 0/3", "Totals": "0.0% 0/3"}


def test_without_a_folder_it_is_one_page(project):
    page = parse(show(project, output=None).stdout)
    assert [each.attributes["data-path"] for each in page.find(".file")] == [
        name.removeprefix("src/") for name in SOURCES]
    assert page.find("link") == [] and page.find("img") == [] and files_in(".") == []


@pytest.mark.parametrize("start, ending", [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n"), (b"", b"\r")])
def test_source_stays_text(start, ending):
    folder = build_one(start + ending.join([
        b"int f(int x) { return x ? x * 2 : 0; }",
        b"\tint g(int x) { /* gr\xc3\xb6\xc3\x9fe \xe9 \x1b <b>&amp;\" */ return x ? x + 1 : 0; }",
        b"int main(void) { return f(0) + g(0); }"]))
    show(folder, "-show-branches=count")
    page = page_of(folder, "a.c")
    assert [row.children[2].text for row in page.lines().values()] == [
        "int f(int x) { return x ? x * 2 : 0; }",
        "\tint g(int x) { /* größe \ufffd \u241b <b>&amp;\" */ return x ? x + 1 : 0; }",
        "int main(void) { return f(0) + g(0); }"]
    assert texts(page, "u") == ["x * 2", "x + 1"]
    assert texts(page, ".branch") == ["x ✗ never true false 2"] * 2


def test_a_missing_or_shortened_source_is_named():
    folder = build_one("int main(void)\n{\n    return 0;\n}\n")
    Path("a.c").write_text("int main(void)\n{\n")
    assert f"{folder}/a.c has 2 lines" in show(folder).stderr
    assert "has changed since the build" in page_of(folder, "a.c").find(".note")[0].text
    Path("a.c").unlink()
    assert f"{folder}/a.c" in show(folder).stderr
    assert "No such file" in page_of(folder, "a.c").find(".note")[0].text
    assert rows_of(read_page("out/index.html"))["a.c"]["Lines"] == "100.0% 3/3"


def test_no_recorded_path_leads_out_of_the_folder():
    recorded = ["/../../../up.c", "/x/../up.c", "/..\\..\\..\\back.c", "/a b/#?%:<i>\".c"]
    Path("built").mkdir()
    for i, path in enumerate(recorded):
        Path(f"built/f{i}.c").write_text(f"int {'main' if i == 0 else f'f{i}'}() {{ return 0; }}\n")
    clang(22, *FLAGS, *sorted(Path("built").resolve().glob("*.c")), "-o", "built/app",
          *[f"-fcoverage-prefix-map={Path.cwd()}/built/f{i}.c={path}"
            for i, path in enumerate(recorded)])
    run(LLVM_COV, "show", "-format=html", "built/app", "-empty-profile", "-output-dir=a/b/c/out",
        "-show-directory-coverage")
    shutil.rmtree("built")
    assert all(name.startswith("a/b/c/out/") for name in files_in("."))
    links = [unquote(link.attributes["href"])
             for link in read_page("a/b/c/out/index.html").find("tbody")[0].find("a")]
    assert len(set(links)) == len(recorded)
    assert all(link.startswith("coverage/") and Path("a/b/c/out", link).is_file() for link in links)
