"""A million-node tree against three.js, which must be on NODE_PATH: a whole update, and moving one leaf."""

import math

from harness import PEERS, cargo_bench, row, run


def main() -> None:
    """Time both, check that they computed the same tree, and print the rows."""
    ours = cargo_bench("hierarchy") | cargo_bench("editing")
    peer = run(["node", "--max-old-space-size=4096", PEERS / "hierarchy.cjs"]).json()
    if math.dist(ours["last"], peer["last"]) > 1e-4:
        raise SystemExit(f"the trees differ: the last node is at {ours['last']}, and at {peer['last']} in three.js")
    for work, key, unit in [
        ("Update a million-node tree", "update_ms", "ms"),
        ("Move one of its leaves and read its world position", "leaf_us", "µs"),
    ]:
        row(work, f"{ours[key]:.1f} {unit}", f"three.js {peer[key]:.1f} {unit}", f"{peer[key] / ours[key]:.1f}×")


if __name__ == "__main__":
    main()
