"""Inverse kinematics on the Franka Emika Panda, beside TRAC-IK's published figures, which are from another machine."""

from harness import cargo_bench, row


def main() -> None:
    """Print the rows."""
    result = cargo_bench("ik")
    solved = 100 * result["solved_in_time"] / result["poses"]
    row("Panda IK, 10,000 poses to 1e-5: solved within 5 ms", f"{solved:.2f}%", "TRAC-IK 99.70% (published)", "-")
    row("Panda IK: mean time", f"{result['mean_ms']:.3f} ms", "TRAC-IK 0.38 ms (published)", "-")


if __name__ == "__main__":
    main()
