"""The measures of `gambol measure`, computed with NumPy alone, for frames x 22 x 3 arrays at 20 frames a second.

Usage: measure_with_numpy.py FILE...    Prints a JSON list with a row for each file."""

import json
import sys

import numpy as np
from numpy.typing import NDArray

Joints = NDArray[np.float64]
FPS = 20.0
TOES = [10, 11]


def alone(joints: Joints) -> dict[str, float]:
    feet = joints[:, TOES]
    moved = np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=-1)
    down = (feet[:-1, :, 1] < 0.05) & (feet[1:, :, 1] < 0.05)
    averaged = np.stack([np.convolve(foot, np.full(5, 0.2), "same") for foot in moved.T], axis=1)
    skating = down & (moved * FPS > 0.5) & (averaged * FPS > 0.5)
    lowest = joints[..., 1].min(axis=1)
    return {
        "skating_ratio": skating.any(axis=1).mean(),
        "slide_mm": 1000 * ((moved * down).sum(axis=1) / down.sum(axis=1).clip(1)).mean(),
        "floating_mm": 1000 * np.where(lowest > 0.005, lowest, 0).mean(),
        "penetration_mm": 1000 * np.where(lowest < -0.005, -lowest, 0).mean(),
        "acceleration_m_s2": np.linalg.norm(np.diff(joints, 2, axis=0), axis=-1).mean() * FPS**2,
        "jerk_m_s3": np.linalg.norm(np.diff(joints, 3, axis=0), axis=-1).mean() * FPS**3,
    }


def against(joints: Joints, truth: Joints) -> dict[str, float]:
    def error(a: Joints, b: Joints) -> float:
        return float(1000 * np.linalg.norm(a - b, axis=-1).mean())

    # Orthogonal Procrustes by the singular value decomposition, with the last axis flipped where it would mirror.
    ours, theirs = (each - each.mean(axis=1, keepdims=True) for each in (joints, truth))
    u, values, vt = np.linalg.svd(ours.transpose(0, 2, 1) @ theirs)
    signs = np.ones_like(values)
    signs[:, 2] = np.sign(np.linalg.det(u @ vt))
    scale = (values * signs).sum(axis=1) / (ours**2).sum(axis=(1, 2))
    return {
        "mpjpe_mm": error(joints, truth),
        "root_mpjpe_mm": error(joints - joints[:, :1], truth - truth[:, :1]),
        "pa_mpjpe_mm": error(ours @ (u * signs[:, None]) @ vt * scale[:, None, None], theirs),
    }


if __name__ == "__main__":
    print(json.dumps([alone(np.load(name).astype(np.float64)) for name in sys.argv[1:]]))
