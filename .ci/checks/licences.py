"""Fails unless every crate that a build can hold, for any system, may be used under permissive licences alone."""

import re
import subprocess
import sys

PERMISSIVE = {"0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "CC0-1.0", "ISC", "MIT", "MIT-0"}
PERMISSIVE |= {"Unicode-3.0", "Unlicense", "Zlib"}
#: These let a font be bundled with any program.
PERMISSIVE |= {"OFL-1.1", "Ubuntu-font-1.0"}


def is_permissive(expression: str) -> bool:
    while bracket := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(bracket[0], "MIT" if is_permissive(bracket[1]) else "other")
    choices = re.split(r" OR |\s*/\s*", re.sub(r" WITH \S+", "", expression))
    return any(set(choice.split(" AND ")) <= PERMISSIVE for choice in choices)


if __name__ == "__main__":
    tree = "cargo tree --locked --workspace --all-features --target all --edges normal,build --prefix none --format"
    lines = subprocess.run([*tree.split(), "{l}|{p}"], check=True, stdout=subprocess.PIPE, text=True).stdout
    crates = {tuple(line.removesuffix(" (*)").split("|")) for line in lines.splitlines() if line}
    others = sorted(f"{name}: {licence or 'none'}" for licence, name in crates if not is_permissive(licence))
    print(*others, f"{len(crates) - len(others)} of {len(crates)} crates are permissive", sep="\n")
    sys.exit(bool(others))
