"""Holds the modules of crates/gambol in layers: each may import only those that docs/architecture.md lists before it.

Usage: layers.py

The order is read from the page's own table, so the page cannot fall out of date. A name that lib.rs exports,
as in `crate::Scene`, counts as an import of the module that defines it. Test modules may import anything."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "crates" / "gambol" / "src"
HEADING = "## The layers of `gambol`"
TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{.*?^\}", re.M | re.S)


def layers() -> list[str]:
    section = (ROOT / "docs" / "architecture.md").read_text().split(HEADING)[1].split("\n## ")[0]
    return re.findall(r"^\| `(\w+)` \|", section, re.M)


def exports() -> dict[str, str]:
    """The module that defines each name that lib.rs exports."""
    lines = re.findall(r"^pub use (\w+)::([^;]+);", (SOURCE / "lib.rs").read_text(), re.M)
    return {name: module for module, names in lines for name in re.findall(r"\w+", names)}


def first_segments(tree: str) -> Iterator[str]:
    """The first name of each path in text that starts with `a::b` or with `{a::b, c}`."""
    depth = 0
    starts_a_path = True
    for token in re.finditer(r"\w+|[{},*]", tree):
        if token[0] in "{},":
            depth += (token[0] == "{") - (token[0] == "}")
            starts_a_path = depth == 1
        elif starts_a_path:
            starts_a_path = False
            yield token[0]
        if depth == 0:
            return


def imports(file: Path) -> Iterator[tuple[int, str]]:
    """Each name that a file takes from the crate's root, with its line."""
    # A test module leaves its line ends behind, so that the lines after it keep their numbers.
    code = TEST_MODULE.sub(lambda module: "\n" * module[0].count("\n"), file.read_text())
    code = re.sub(r"//.*", "", code)
    depth = len(file.relative_to(SOURCE).parts) - (file.name == "mod.rs")
    for root in re.finditer(rf"\bcrate::|(?<!::)(?:super::){{{depth}}}", code):
        for name in first_segments(code[root.end() :]):
            yield code.count("\n", 0, root.start()) + 1, name


def faults() -> Iterator[str]:
    order = layers()
    defined_in = exports()
    for file in sorted(SOURCE.rglob("*.rs")):
        module = Path(file.relative_to(SOURCE).parts[0]).stem
        if module == "lib" or file.name == "tests.rs":
            continue
        if module not in order:
            yield f"{file.relative_to(ROOT)}: `{module}` is not in the table of docs/architecture.md"
            continue
        for line, name in imports(file):
            imported = defined_in.get(name, name)
            if name == "*" or imported in order[order.index(module) + 1 :]:
                yield f"{file.relative_to(ROOT)}:{line}: `{module}` imports `{name}` from the layers above it"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
