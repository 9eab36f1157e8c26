"""Write a slim character, and a clip in which it runs up, straddles a buck and sticks the landing.

Usage: athlete.py FOLDER. It needs only numpy. The files in examples/people are its output.

The clip is only roughly possible: its centre of mass flies on parabolas, and its limbs are keyed about that."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from stout import PARENTS, PLACES, Array, bvh, character, offset

FPS = 60
SECONDS = 5.0
GRAVITY = np.array([0, -9.81, 0])
X, Y, Z = np.eye(3)
FLESH = {
    "Hips": ((0, -0.01, 0), (0.16, 0.13, 0.11)),
    "Spine": ((0, 0.07, 0), (0.14, 0.17, 0.1)),
    "Chest": ((0, 0.07, 0), (0.18, 0.17, 0.115)),
    "Head": ((0, 0.04, 0.015), (0.085, 0.125, 0.1)),
    "%Arm": ((0.13, 0, 0), (0.18, 0.048, 0.048)),
    "%ForeArm": ((0.12, 0, 0), (0.16, 0.038, 0.038)),
    "%Hand": ((0.08, 0, 0), (0.1, 0.022, 0.045)),
    "%UpLeg": ((0, -0.19, 0), (0.075, 0.27, 0.085)),
    "%Leg": ((0, -0.19, 0), (0.052, 0.25, 0.058)),
    "%Foot": ((0, -0.04, 0.04), (0.048, 0.04, 0.115)),
    "%ToeBase": ((0, 0.003, 0.015), (0.045, 0.023, 0.055)),
}
#: The run-up: metres a second, its steps, and the seconds of each on the ground and in the air.
PACE, STEPS, STANCE, FLIGHT = 3.4, 7, 0.2, 0.15
#: Seconds of the hurdle step's flight, on both feet before the jump, and in the air.
HURDLE, PUNCH, VAULT = 0.25, 0.22, 0.57
JUMP = STEPS * (STANCE + FLIGHT) - FLIGHT + HURDLE + PUNCH
LANDING = JUMP + VAULT
#: The centre of mass as it leaves the ground, and its velocity then.
TAKE_OFF = np.array([0, 1.06, PACE * (JUMP - PUNCH) + 0.6])
LAUNCH = np.array([0, 2.55, 2.4])
#: Where the left wrist comes down on the buck.
GRIP = np.array([0.08, 1.09, TAKE_OFF[2] + 0.62])

#: Seconds, a value, and its rate of change if that is not left to its neighbours.
Key = tuple[float, Array, Array | None]


def spline(keys: list[Key], time: float) -> Array:
    """Cubic Hermite interpolation, with Catmull-Rom tangents where none are given."""

    def rate(k: int) -> Array:
        given = keys[k][2]
        return (
            np.asarray((keys[k + 1][1] - keys[k - 1][1]) / (keys[k + 1][0] - keys[k - 1][0]))
            if given is None
            else given
        )

    k = int(np.clip(np.searchsorted([key[0] for key in keys], time) - 1, 0, len(keys) - 2))
    span = keys[k + 1][0] - keys[k][0]
    s = float(np.clip((time - keys[k][0]) / span, 0, 1))
    tangents = span * s * (1 - s) * ((1 - s) * rate(k) - s * rate(k + 1))
    return np.asarray(keys[k][1] + s * s * (3 - 2 * s) * (keys[k + 1][1] - keys[k][1]) + tangents)


def eased(keys: dict[float, float], time: float) -> float:
    return float(spline([(at, np.array(value), np.array(0)) for at, value in keys.items()], time))


def flight(start: float, seconds: float, place: Array, velocity: Array) -> list[Key]:
    """The ends of a parabola, which a cubic between them follows exactly."""
    landing = place + seconds * (velocity + 0.5 * GRAVITY * seconds)
    return [(start, place, velocity), (start + seconds, landing, velocity + GRAVITY * seconds)]


def center_keys() -> list[Key]:
    def step(start: float, seconds: float, drop: float) -> list[Key]:
        rise = -0.5 * GRAVITY[1] * seconds - drop / seconds
        return flight(start, seconds, np.array([0, 0.99, PACE * start]), np.array([0, rise, PACE]))

    keys = [key for k in range(STEPS) for key in step(k * (STANCE + FLIGHT) - FLIGHT, FLIGHT, 0.02)]
    keys += step(JUMP - PUNCH - HURDLE, HURDLE, 0.1) + flight(JUMP, VAULT, TAKE_OFF, LAUNCH)
    stop = keys[-1][1][2] + 0.48
    keys.append((LANDING + 0.24, np.array([0, 0.68, stop - 0.12]), np.array([0, 0, 0.5])))
    keys.append((LANDING + 1.0, np.array([0, 1.0, stop]), 0 * Z))
    return keys


CENTER = center_keys()


@dataclass(frozen=True)
class Footfall:
    start: float
    end: float
    ball: Array


def footfalls(sign: int) -> list[Footfall]:
    """Those of the left foot, or with a sign of -1 of the right."""
    starts = [k * (STANCE + FLIGHT) for k in range(-2, STEPS) if k % 2 == (sign < 0)]
    falls = [Footfall(at, at + STANCE, np.array([0.06 * sign, 0.02, PACE * at + 0.33])) for at in starts]
    falls.append(Footfall(JUMP - PUNCH, JUMP, np.array([0.11 * sign, 0.02, TAKE_OFF[2] - 0.08])))
    return [*falls, Footfall(LANDING, SECONDS + 1, np.array([0.13 * sign, 0.02, CENTER[-1][1][2] + 0.07]))]


def turn(axis: Array, degrees: float) -> Array:
    cross = np.cross(np.eye(3), axis)
    return np.asarray(
        np.eye(3) + np.sin(np.radians(degrees)) * cross + (1 - np.cos(np.radians(degrees))) * cross @ cross
    )


def center(time: float) -> Array:
    return spline(CENTER, time) if time > CENTER[0][0] else np.array([0, 0.98, PACE * time])


def foot(sign: int, time: float) -> tuple[Array, float]:
    """Its ankle, and the degrees by which its toes point down."""

    def planted(fall: Footfall, time: float) -> tuple[Array, float]:
        pitch = 50 * float(np.clip(1 - (fall.end - time) / 0.11, 0, 1)) ** 2
        return fall.ball - turn(X, pitch) @ offset("LeftToeBase"), pitch

    falls = footfalls(sign)
    last = max(k for k, fall in enumerate(falls) if fall.start <= time)
    if time <= falls[last].end:
        return planted(falls[last], time)
    before, after = falls[last : last + 2]
    seconds = after.start - before.end
    # From the centre of mass, at shares of the swing: the heel comes up behind, and then the knee in front.
    ways = {0.35: (0.08, -0.58, -0.42), 0.72: (0.08, -0.68, 0.2)}
    if before.end == JUMP:
        ways = {0.24: (0.46, -0.74, -0.25), 0.5: (0.7, -0.52, 0.0), 0.78: (0.45, -0.66, 0.22)}
    elif seconds < 0.4:
        ways = {0.5: (0.1, -0.7, -0.05)}

    def end(fall: Footfall, at: float, velocity: Array) -> Key:
        return at, planted(fall, at)[0] - center(at), velocity - (center(at + 0.01) - center(at - 0.01)) / 0.02

    keys = [end(before, before.end, np.array([0, 1.5, 1.3]))]
    keys += [(before.end + share * seconds, np.multiply(way, (sign, 1, 1)), None) for share, way in ways.items()]
    keys.append(end(after, after.start, np.array([0, -1.0, 1.0])))
    pitch = eased({0: 50, 0.3: 75 if seconds < VAULT - 0.01 else 45, 1: 0}, (time - before.end) / seconds)
    return center(time) + spline(keys, time), pitch


def wrist(sign: int, time: float) -> Array:
    """From its shoulder."""
    swing = -sign * np.cos(np.pi * (time + 0.1) / (STANCE + FLIGHT))
    running = np.array([0.03 * sign, -0.29 + 0.05 * swing, 0.1 + 0.17 * swing])
    ways = {JUMP - PUNCH: (0.08, -0.45, -0.1), JUMP - 0.03: (0.02, -0.13, 0.4), JUMP + 0.25: (-0.05, -0.36, 0.28)}
    ways |= {LANDING - 0.1: (0.05, -0.15, 0.45), LANDING + 0.4: (0.15, -0.1, 0.46), LANDING + 1.2: (0.3, 0.4, 0.1)}
    vaulting = spline([(at, np.multiply(way, (sign, 1, 1)), 0 * Z) for at, way in ways.items()], time)
    return np.asarray(running + eased({JUMP - PUNCH - 0.35: 0, JUMP - PUNCH: 1}, time) * (vaulting - running))


def two_bones(names: list[str], span: Array, pole: Array, folds_towards: Array) -> list[Array]:
    """The turns from rest, in the world, of two bones that cover a span with their joint towards a pole."""
    upper, lower = (np.linalg.norm(offset(name)) for name in names)
    along = span / np.linalg.norm(span)
    length = min(np.linalg.norm(span), 0.99 * (upper + lower))
    hinge = np.cross(pole, along)
    hinge /= np.linalg.norm(hinge)
    near = (length**2 + upper**2 - lower**2) / (2 * length)
    joint = near * along + np.sqrt(upper**2 - near**2) * np.cross(along, hinge)
    rest = offset(names[0]) / upper
    at_rest = np.stack([rest, np.cross(rest, folds_towards), np.cross(rest, np.cross(rest, folds_towards))])
    bones = [joint / upper, (length * along - joint) / lower]
    return [np.stack([bone, hinge, np.cross(bone, hinge)], 1) @ at_rest for bone in bones]


def places(hips: Array, turns: dict[str, Array]) -> dict[str, Array]:
    found = {"Hips": hips}
    for name, parent in PARENTS.items():
        if parent in turns:
            found[name] = found[parent] + turns[parent] @ offset(name)
    return found


def pose(hips: Array, time: float) -> dict[str, Array]:
    """Each bone's turn from rest, in the world."""
    leans: dict[float, float] = {
        JUMP - PUNCH - 0.1: 10,
        JUMP + 0.22: 50,
        LANDING: 36,
        LANDING + 0.3: 46,
        LANDING + 1.1: 0,
    }
    lean = eased(leans, time)
    turns = {name: turn(X, share * lean) for name, share in {"Hips": 0.7, "Spine": 0.9, "Chest": 1.15}.items()}
    turns |= {"Neck": turn(X, 0.7 * lean), "Head": turn(X, 0.3 * lean)}
    trunk = places(hips, turns)
    grip = eased({JUMP - 0.02: 0, JUMP + 0.12: 1, JUMP + 0.19: 1, JUMP + 0.31: 0}, time)
    straddle = eased({JUMP: 0.1, JUMP + 0.2: 0.7, LANDING: 0.15}, time)
    for side, sign in (("Left", 1), ("Right", -1)):
        ankle, pitch = foot(sign, time)
        leg = two_bones([side + "Leg", side + "Foot"], ankle - trunk[side + "UpLeg"], Z + straddle * (Y + sign * X), -Z)
        free = wrist(sign, time)
        reach = free + grip * (GRIP * (sign, 1, 1) - trunk[side + "Arm"] - free)
        arm = two_bones([side + "ForeArm", side + "Hand"], reach, np.array([0.4 * sign, -0.5, -1]), Z)
        flat = turn(Y, -90 * sign)
        left, _, right = np.linalg.svd(arm[1] + grip * (flat - arm[1]))
        is_down = any(fall.start <= time <= fall.end for fall in footfalls(sign))
        toes = 0 if is_down else pitch * eased({0: 0, 0.12: 1}, ankle[1] - 0.16)
        bones = {"UpLeg": leg[0], "Leg": leg[1], "Foot": turn(X, pitch), "ToeBase": turn(X, toes)}
        bones |= {"Arm": arm[0], "ForeArm": arm[1], "Hand": left @ right}
        turns |= {side + name: own for name, own in bones.items()}
    return turns


def frame(time: float) -> tuple[Array, dict[str, Array]]:
    """The hips that put the centre of mass on its path, and each joint's Y, X and Z degrees."""
    lumps = {name: FLESH.get(name.replace("Left", "%").replace("Right", "%")) for name in PLACES}
    hips = center(time)
    for _ in range(6):
        turns = pose(hips, time)
        joints = places(hips, turns)
        middles = [
            joints[name] + turns[name] @ (lump[0] * np.sign(PLACES[name] * X + 1e-9))
            for name, lump in lumps.items()
            if lump
        ]
        volumes = [np.prod(lump[1]) for lump in lumps.values() if lump]
        hips = hips + center(time) - np.average(middles, axis=0, weights=volumes)
    turns = pose(hips, time)
    angles = {}
    for name, parent in PARENTS.items():
        m = turns.get(parent, np.eye(3)).T @ turns[name]
        angles[name] = np.degrees([np.arctan2(m[0, 2], m[2, 2]), np.arcsin(-m[1, 2]), np.arctan2(m[1, 0], m[1, 1])])
    return hips, angles


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "athlete.glb").write_bytes(character(8, FLESH, (1, 1, 1), (0.1, 0.35, 0.6)))
    (folder / "vault.bvh").write_text(bvh([frame(k / FPS) for k in range(round(SECONDS * FPS) + 1)], FPS))
