"""A small project with known coverage, and a reader for the markup of coverage pages."""
from html.parser import HTMLParser
from pathlib import Path

from .tools import clang, run

FLAGS = ["-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc", "-Wl,--build-id"]

SOURCES = {
    "src/lib/checks.h": """\
#define REQUIRE(x) do { if (!(x)) return -1; } while (0)
template <class T> T magnitude(T x)
{
    if (x < 0)
        return -x;
    return x;
}
int grade(int score, bool late);
int halve(int n);
""",
    "src/lib/grade.cpp": """\
#include "checks.h"
int grade(int score, bool late)
{
    REQUIRE(score >= 0);
    if (score > 100) {
        score = 100;
        late = false;
    }
    if (score > 50 && !late)
        return 1;
    return score < 0 ? 7 : 0;
}
int never_called(int n)
{
    return n + 1;
}
""",
    "src/lib/halve.cpp": """\
int halve(int n)
{
    return n / 2; // </code></script><img src=x onerror="window.broken=1">
}
""",
    "src/main.cpp": """\
#include "lib/checks.h"
int main(int argc, char **)
{
    if (argc == 2)
        return grade(80, false) - magnitude(-1);
    if (argc == 9)
        return 9;
    for (int i = 0; i < 123456; i++)
        halve(i);
    return grade(20, false) + (int)magnitude(0.5);
}
""",
}


def build(folder, sources):
    """Builds `app`, and leaves in raw/ the profiles of two runs: `high` and `low`."""
    for name, text in sources.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(text if isinstance(text, bytes) else text.encode())
    clang(22, *FLAGS, "-w", *[name for name in sources if not name.endswith(".h")], "-o", "app",
          cwd=folder)
    for name, arguments in (("high", ["x"]), ("low", [])):
        run("./app", *arguments, cwd=folder, env={"LLVM_PROFILE_FILE": f"raw/{name}.profraw"})


class Node:
    def __init__(self, tag, attributes, parent):
        self.tag, self.attributes, self.parent, self.children = tag, attributes, parent, []
        self.classes = (attributes.get("class") or "").split()

    @property
    def text(self):
        return "".join(each if isinstance(each, str) else each.text for each in self.children)

    def find(self, name):
        """All descendants that have this tag, or this class after a dot."""
        found = []
        for child in self.children:
            if not isinstance(child, str):
                found += [child] * (name == child.tag or name[1:] in child.classes
                                    and name[0] == ".") + child.find(name)
        return found

    def lines(self):
        """The outermost rows of source, by their number."""
        return {int(row.children[0].text): row for row in self.find(".line")
                if "block" in row.parent.classes}


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.node = Node("", {}, None)

    def handle_starttag(self, tag, attrs):
        node = Node(tag, dict(attrs), self.node)
        self.node.children.append(node)
        if tag not in ("meta", "link", "input"):
            self.node = node

    def handle_endtag(self, tag):
        assert tag == self.node.tag
        self.node = self.node.parent

    def handle_data(self, data):
        self.node.children.append(data)


def parse(markup):
    """Fails unless every element is closed in turn."""
    parser = Parser()
    parser.feed(markup)
    assert parser.node.parent is None
    return parser.node


def read_page(path):
    return parse(Path(path).read_bytes().decode())
