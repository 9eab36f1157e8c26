"""Lists the public Rust API, the Python API and the command's flags, one item a line.

Usage: api.py RUSTDOC_FOLDER GAMBOL"""

import ast
import html
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "python" / "gambol"
#: The traits that a type gets by itself, and that programs come to rely on.
AUTOMATIC = re.compile(r"impl(<.*>)? (Send|Sync) ")


def plain(markup: str) -> str:
    text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"<summary.*?</summary>|<div", " <div", markup)))
    text = re.sub(r"\s+", " ", re.sub(r"/\*.*?\*/|ⓘ", "", text))
    return text.replace("( ", "(").replace(", )", ")").strip()


def rust(folder: Path) -> Iterator[str]:
    for page in folder.rglob("*.*.html"):
        text = page.read_text().split('id="blanket-implementations"')[0]
        declaration = re.search(r'<pre class="rust item-decl">(.*?)</pre>', text, re.S)
        if not declaration:
            continue
        name = "::".join([*page.relative_to(folder).parent.parts, page.name.split(".")[1]])
        own, _, automatic = text.partition('id="synthetic-implementations"')
        inherent, _, traits = own.partition('id="trait-implementations"')
        items = [declaration[1], *re.findall(r'<h4 class="code-header">(.*?)</h4>', inherent, re.S)]
        items += re.findall(r'<h3 class="code-header">(.*?)</h3>', traits, re.S)
        shared = filter(AUTOMATIC.match, map(plain, re.findall(r'<h3 class="code-header">(.*?)</h3>', automatic, re.S)))
        yield from (f"rust {name}: {item}" for item in [*map(plain, items), *shared])


def members(owner: str, body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_") and node.returns:
            yield f"python {owner}{node.name}({ast.unparse(node.args)}) -> {ast.unparse(node.returns)}"
        elif isinstance(node, ast.AnnAssign):
            yield f"python {owner}{ast.unparse(node.target)}: {ast.unparse(node.annotation)}"
        elif isinstance(node, ast.ClassDef):
            yield f"python class {node.name}({', '.join(map(ast.unparse, node.bases))})"
            yield from members(f"{node.name}.", node.body)


def python() -> Iterator[str]:
    def body(module: str) -> list[ast.stmt]:
        return ast.parse((PACKAGE / f"{module}.py").read_text()).body

    for line in body("__init__"):
        if isinstance(line, ast.ImportFrom) and line.module:
            names = [alias.name for alias in line.names]
            yield from members("", [node for node in body(line.module) if getattr(node, "name", "") in names])
    yield from members("", [node for node in body("_options") if isinstance(node, ast.ClassDef)])


def flags(gambol: str) -> Iterator[str]:
    def usage(*words: str) -> str:
        return subprocess.run([gambol, *words, "-h"], check=True, capture_output=True, text=True).stdout

    for command in re.findall(r"^  (?!help)([a-z]+)  ", usage().split("Options:")[0], re.M):
        found = re.findall(
            r"^ {2,6}((?:-\w, )?--[\w-]+(?: <[^>]+>)?|[<\[][A-Z]+[>\]](?:\.\.\.)?)", usage(command), re.M
        )
        yield from (f"command {command} {flag}" for flag in found)


if __name__ == "__main__":
    print(*sorted({*rust(Path(sys.argv[1])), *python(), *flags(sys.argv[2])}), sep="\n")
