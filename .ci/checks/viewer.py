"""Drives the viewer's window with xdotool, and checks the screen against `gambol render` and `gambol pose`.
It also paints skin weights, and checks the saved files with a glTF reader of its own.

Usage: viewer.py GAMBOL [FOLDER_FOR_SCREEN_DUMPS]. Every wait is for something observed, so any speed will do.
"""

import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gltf_reader import Gltf
from numpy.typing import NDArray

PATIENCE = 120.0
FPS = 30
EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "robot-and-bunnies.kdl"
CHARACTER = Path(__file__).resolve().parents[2] / "tests" / "samples" / "hero.glb"

Status = dict[str, Any]
Pixels = NDArray[np.int16]
Floats = NDArray[np.float64]


class Viewer:
    """One window on an X server of its own."""

    def __init__(self, gambol: Path, folder: Path, scene: Path, *choices: str) -> None:
        self.gambol, self.folder, self.scene = gambol, folder, scene
        server = ["Xvfb", "-displayfd", "1", "-screen", "0", "1000x600x24", "-fbdir", str(folder), "-nolisten", "tcp"]
        self.server = subprocess.Popen([*server, "-nocursor", "-noreset"], stdout=subprocess.PIPE, text=True)
        assert self.server.stdout
        self.env = {
            **os.environ,
            "DISPLAY": ":" + self.server.stdout.readline().strip(),
            "XDG_RUNTIME_DIR": str(folder),
        }
        self.env |= {"WINIT_X11_SCALE_FACTOR": "1", "WAYLAND_DISPLAY": ""}
        flags = ["--size", "1000x600", "--time", "0.5", "--status", "status.json", *choices]
        self.process = subprocess.Popen([str(gambol), "view", str(scene), *flags], cwd=folder, env=self.env)

    def close(self) -> None:
        for process in (self.process, self.server):
            process.terminate()
            process.wait()

    def xdotool(self, *words: object) -> None:
        subprocess.run(["xdotool", *map(str, words)], env=self.env, check=True, timeout=PATIENCE)

    def wait(self, what: str, holds: Callable[[Status], object]) -> Status:
        deadline, path, status = time.monotonic() + PATIENCE, self.folder / "status.json", {}
        while time.monotonic() < deadline and self.process.poll() is None:
            if path.exists() and holds(status := json.loads(path.read_text())):
                return status
            time.sleep(0.05)
        raise SystemExit(f"never saw {what}; exit code {self.process.poll()}, last status {status}")

    def screen(self, rect: list[int]) -> Pixels:
        dump = (self.folder / "Xvfb_screen0").read_bytes()
        header = struct.unpack(">25I", dump[:100])
        rows = np.frombuffer(dump, np.uint8, header[5] * header[12], header[0] + 12 * header[19])
        left, top, width, height = rect
        return rows.reshape(header[5], -1, 4)[top : top + height, left : left + width, 2::-1].astype(np.int16)

    def scrub(self, seconds: float) -> float:
        """Drags the timeline to about a frame's time, steps on to it, and returns the time as the viewer has it."""
        status = self.wait("the timeline", lambda s: s["settled"])
        left, top, width, height = status["timeline"]
        start, end = (left + round(width * t / status["end"]) for t in (status["time"], seconds))
        self.xdotool("mousemove", start, top + height // 2, "mousedown", 1, "mousemove", end, top + height // 2)
        self.wait(f"{seconds} s", lambda s: abs(s["time"] - seconds) < 0.06)
        self.xdotool("mouseup", 1)
        now = self.wait("a standstill", lambda s: s["settled"] and not s["playing"])["time"]
        if steps := round((seconds - now) * FPS):
            self.xdotool("key", "--repeat", abs(steps), "Right" if steps > 0 else "Left")
        return float(self.wait("a full picture", lambda s: s["settled"] and abs(s["time"] - seconds) < 1e-6)["time"])

    def press(self, key: str) -> None:
        before = self.wait("the log", lambda s: s["settled"])["inputs"]
        self.xdotool("key", key)
        self.wait(f"the key {key}", lambda s: s["inputs"] == before + 1)

    def save(self, keys: str, name: str) -> Path:
        self.xdotool("key", keys)
        self.wait(name, lambda s: name in (s["notice"] or ""))
        return self.folder / name

    def command(self, verb: str, seconds: float, log: Path | None, *flags: str) -> bytes:
        replay = ["--replay", str(log)] if log else []
        words = [str(self.gambol), verb, str(self.scene), "--time", repr(seconds), *replay, *flags]
        return subprocess.run(words, cwd=self.folder, check=True, stdout=subprocess.PIPE).stdout

    def rendered(self, seconds: float, log: Path | None, *flags: str) -> Pixels:
        width, height = self.wait("the picture", lambda s: True)["picture"][2:]
        self.command("render", seconds, log, "--size", f"{width}x{height}", "-o", "rendered.png", *flags)
        decode = ["ffmpeg", "-v", "error", "-i", "rendered.png", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
        raw = subprocess.run(decode, cwd=self.folder, check=True, stdout=subprocess.PIPE).stdout
        return np.frombuffer(raw, np.uint8).reshape(height, width, 3).astype(np.int16)

    def sees(self, what: str, holds: Callable[[Pixels], object]) -> None:
        self.wait(what, lambda s: holds(self.screen(s["picture"])))
        print(f"saw {what}", flush=True)
        if len(sys.argv) > 2:
            shutil.copy(self.folder / "Xvfb_screen0", Path(sys.argv[2]) / f"{what}.xwd")

    def sees_render(self, what: str, seconds: float, log: Path | None) -> Pixels:
        """Waits until the screen shows what `render` draws, apart from the strip where notices appear."""
        wanted = self.rendered(seconds, log)
        self.sees(what, lambda seen: np.abs(seen - wanted)[:-80].max() <= 1)
        return wanted

    def bunnies(self, seconds: float, log: Path | None) -> NDArray[np.float64]:
        """Where they are, from the robot."""
        nodes = json.loads(self.command("pose", seconds, log, "--json"))["nodes"]
        robot = next(node["position"] for node in nodes if node["path"] == "robot")
        flock = [
            node["position"] for node in nodes if node["path"].startswith("bunnies/") and node["path"].count("/") == 1
        ]
        return np.asarray(np.subtract(flock, robot), np.float64)


def spread(places: NDArray[np.float64]) -> float:
    return float(np.linalg.norm(places - places.mean(0), axis=1).mean())


def check_keys(viewer: Viewer) -> tuple[float, Path]:
    start = viewer.sees_render("the start", 0.5, None)
    viewer.press("1")
    led = viewer.scrub(3.0)
    viewer.wait("the robot lead", lambda s: s["variables"]["robot_leads"] == 1)
    log = viewer.save("ctrl+l", "scene-1.input")
    following = viewer.sees_render("the leader switch", led, log)
    gathered, unled = viewer.bunnies(led, log), viewer.bunnies(led, None)
    assert np.linalg.norm(gathered.mean(0)) < 0.7 * np.linalg.norm(unled.mean(0)), "they did not go to the robot"

    viewer.press("2")
    fled = viewer.scrub(4.2)
    log = viewer.save("ctrl+l", "scene-2.input")
    viewer.sees_render("a scatter", fled, log)
    scattered = viewer.bunnies(fled, log)
    assert spread(scattered) > 1.3 * spread(gathered), "they did not scatter"

    viewer.press("r")
    viewer.xdotool("key", "Right")
    reset = viewer.wait("a step", lambda s: s["settled"] and s["time"] > fled and s["variables"]["robot_leads"] == 0)
    log = viewer.save("ctrl+l", "scene-3.input")
    viewer.sees_render("a reset", reset["time"], log)
    assert np.abs(viewer.bunnies(reset["time"], log) - viewer.bunnies(0.0, None)).max() < 0.2, "they did not return"

    assert viewer.scrub(3.0) == led
    viewer.sees("scrubbing back", lambda seen: np.abs(seen - following)[:-80].max() <= 1)
    assert np.abs(following - start).mean() > 2
    return led, log


def check_walking(viewer: Viewer) -> None:
    def hold(key: str, what: str, holds: Callable[[NDArray[np.float64], NDArray[np.float64]], object]) -> None:
        """Holds a key until the walker's move and heading, to the right, up and ahead of where it was, will do."""
        before = viewer.wait("a standstill", lambda s: s["settled"])["camera"]
        ahead = np.array(before["forward"])
        axes = np.array([np.cross(ahead, [0, 1, 0]), [0, 1, 0], ahead])
        viewer.xdotool("keydown", key)

        def has_moved(status: Status) -> object:
            now = status["camera"]
            return holds(axes @ np.subtract(now["position"], before["position"]), axes @ now["forward"])

        viewer.wait(what, has_moved)
        viewer.xdotool("keyup", key)

    status = viewer.wait("the picture", lambda s: s["settled"])
    before = viewer.screen(status["picture"])
    viewer.xdotool("key", "Tab")
    viewer.wait("the ground", lambda s: s["camera"]["mode"] == "walk" and abs(s["camera"]["position"][1] - 1.7) < 0.01)
    hold("w", "walking forward", lambda move, _: move[2] > 1)
    hold("s", "walking back", lambda move, _: move[2] < -0.3)
    hold("e", "strafing right", lambda move, _: move[0] > 0.3)
    hold("q", "strafing left", lambda move, _: move[0] < -0.3)
    hold("space", "a jump", lambda move, _: move[1] > 0.5)
    hold("a", "turning left", lambda _, heading: heading[0] < -0.1)
    hold("d", "turning right", lambda _, heading: heading[0] > 0.1)
    viewer.xdotool("mousemove_relative", "--", 0, -60)
    viewer.wait("the mouse look up", lambda s: s["camera"]["forward"][1] > 0.05)
    viewer.sees("walking", lambda seen: np.abs(seen - before).mean() > 5)
    viewer.xdotool("key", "Tab")
    viewer.wait("the end of the walk", lambda s: s["camera"]["mode"] == "orbit" and s["settled"])


def check_reloading(viewer: Viewer, seconds: float, log: Path) -> None:
    text, before = viewer.scene.read_text(), viewer.wait("the picture", lambda s: s["settled"])
    viewer.scene.write_text(text + "spheer radius=1\n")
    viewer.wait("the error", lambda s: 'did you mean "sphere"' in (s["error"] or "") and s["settled"])
    viewer.sees("a bad edit", lambda seen: seen[18, 40, 0] > 2 * seen[18, 40, 1] and seen[-150:].std() > 10)
    viewer.scene.write_text(text + "sphere name=beacon radius=1.1 y=1.55 z=0 color=magenta unlit=#true\n")
    after = viewer.wait("the reload", lambda s: s["error"] is None and s["settled"])
    assert (after["time"], after["camera"], after["inputs"]) == (before["time"], before["camera"], before["inputs"])
    viewer.xdotool("key", "c")
    middle = viewer.sees_render("a good edit", seconds, log)[after["picture"][3] // 2, after["picture"][2] // 2]
    assert middle[0] > 200 > 50 > middle[1], "the new sphere does not show"
    assert viewer.save("ctrl+p", "scene-1.png").read_bytes() == (viewer.folder / "rendered.png").read_bytes()


def check_editing(viewer: Viewer) -> None:
    text, (left, top, width, height) = viewer.scene.read_text(), viewer.wait("the picture", lambda s: True)["picture"]
    x, y = left + width // 2, top + height // 2
    viewer.xdotool("mousemove", x, y, "click", 1)
    viewer.wait("the selection", lambda s: s["selected"] == "beacon" and s["settled"])
    viewer.xdotool("mousemove", x, y - 50, "mousedown", 1, "mousemove", x, y - 70, "mousemove", x, y - 110)
    viewer.sees("a drag", lambda seen: seen[height // 2 - 110, width // 2, 2] < 120)
    viewer.xdotool("mouseup", 1)
    viewer.wait("the edit", lambda s: s["unsaved"] and s["temporary"] == 0)
    viewer.xdotool("key", "ctrl+s")
    viewer.wait("the save", lambda s: not s["unsaved"])
    head, tail = text.split("y=1.55 z=0")
    saved = viewer.scene.read_text().removeprefix(head + "y=").removesuffix(" z=0" + tail)
    assert 1.8 < float(saved) < 3, "the saved file differs in more than the sphere's height"


def check_gpu(gambol: Path, folder: Path) -> None:
    """The window's own device draws the picture, and moves the particles that ask for it."""
    scene = folder / "sparks.kdl"
    scene.write_text(EXAMPLE.read_text() + "particles gpu=#true rate=3000 life=1 y=2 z=4 { size 0.1; color red; }\n")
    viewer = Viewer(gambol, folder, scene, "--backend", "gpu")
    try:
        viewer.wait("the window", lambda s: s["settled"] and s["backend"] == "gpu")
        wanted = viewer.rendered(0.5, None, "--backend", "gpu")
        viewer.sees("the GPU's picture", lambda seen: np.abs(seen - wanted)[:-80].max() <= 2)
    finally:
        viewer.close()


def stored_weights(file: Gltf) -> Floats:
    """Of all skinned primitives in turn, as vertices x nodes."""
    tables = []
    for mesh in (mesh for mesh in file.pose(None, 0).meshes if mesh.is_skinned):
        joints, attributes = np.array(file.document["skins"][mesh.node["skin"]]["joints"]), mesh.primitive["attributes"]
        table = np.zeros((len(mesh.positions), len(file.document["nodes"])))
        for name in (name for name in attributes if name.startswith("JOINTS_")):
            places = np.arange(len(table))[:, None], joints[file.accessor(attributes[name]).astype(int)]
            np.add.at(table, places, file.accessor(attributes[name.replace("JOINTS", "WEIGHTS")]))
        tables.append(table)
    return np.vstack(tables)


def skin_points(file: Gltf, clip: int | None, seconds: float) -> Floats:
    return np.vstack([mesh.positions for mesh in file.pose(clip, seconds).meshes if mesh.is_skinned])


def on_screen(status: Status, points: Floats) -> Floats:
    """Through a level pinhole camera."""
    camera, (left, top, width, height) = status["camera"], status["picture"]
    right = np.cross(camera["forward"], [0, 1, 0])
    right /= np.linalg.norm(right)
    seen = (points - camera["position"]) @ np.array([right, np.cross(camera["forward"], right), camera["forward"]]).T
    focal = height / 2 / np.tan(np.radians(camera["fov"]) / 2)
    return np.asarray([left + width / 2, top + height / 2] + focal * seen[..., :2] / seen[..., 2:])


def brushed(status: Status, points: Floats) -> Floats:
    """How much of the last stroke each point got, with the path sampled finely in place of its segments."""
    stroke = status["brush"]["stroke"]
    pieces = [np.linspace(a, b, 200) for path in stroke["paths"] for a, b in zip(path, path[1:] or path, strict=False)]
    gaps = np.min([np.linalg.norm(points[:, None] - piece, axis=2).min(axis=1) for piece in pieces], axis=0)
    nearness = np.clip(1 - gaps / stroke["radius"], 0, 1)
    return np.asarray(status["brush"]["strength"] * nearness**2 * (3 - 2 * nearness))


def check_painting(viewer: Viewer) -> None:
    """Paints a knee in the middle of a clip, and reads each saved file with NumPy."""

    def stroke(keys: list[str], mode: str) -> Status:
        viewer.xdotool("key", *keys)
        last = viewer.wait(mode, lambda s: s["settled"] and s["brush"]["mode"] == mode)["brush"]["stroke"]
        earlier = viewer.screen(status["picture"])
        viewer.xdotool("mousemove", *start, "mousedown", 1, "mousemove", *end)
        # The middle of the path is inside the brush's outline, and above the notices.
        x, y = (start + end) // 2 - status["picture"][:2]
        near = np.s_[y - 12 : y + 12, x - 12 : x + 12]
        viewer.sees(f"a stroke to {mode}", lambda seen: np.abs(seen - earlier)[near].mean() > 1)
        viewer.xdotool("mouseup", 1)
        return viewer.wait("its end", lambda s: s["settled"] and s["unsaved"] and s["brush"]["stroke"] != last)

    def save(number: int) -> Gltf:
        file = Gltf(viewer.save("ctrl+s", f"{viewer.scene.stem}-{number}.glb"))
        viewer.wait("nothing unsaved", lambda s: not s["unsaved"])
        weights = stored_weights(file)
        assert np.abs(weights.sum(axis=1) - 1).max() < 1e-6 and weights.min() >= 0, "the weights are not normalised"
        return file

    original, source = Gltf(viewer.scene), viewer.scene.read_bytes()
    names = [node.get("name") for node in original.document["nodes"]]
    thigh, shin = names.index("thigh.L"), names.index("shin.L")
    before, posed, places = stored_weights(original), skin_points(original, 0, 0.5), original.pose(0, 0.5).nodes
    viewer.xdotool("key", "w", "equal", "equal", "equal")
    status = viewer.wait("the brush", lambda s: s["settled"] and s["brush"] and s["brush"]["strength"] > 0.39)
    hip, knee, ankle = on_screen(status, np.array([places[name] for name in ("thigh.L", "shin.L", "foot.L")]))
    start, end = (np.round(hip + share * (knee - hip)).astype(int) for share in (0.5, 0.85))
    viewer.xdotool(
        "mousemove", *np.round((knee + ankle) / 2).astype(int), "keydown", "ctrl", "click", 1, "keyup", "ctrl"
    )
    viewer.wait("the shin chosen", lambda s: (s["selected"] or "").endswith("shin.L") and s["settled"])

    status = stroke(["1"], "add")
    path = np.array(status["brush"]["stroke"]["paths"][0])
    assert np.abs(on_screen(status, path[[0, -1]]) - [start, end]).max() < 1, "the stroke is not under the pointer"
    added = save(1)
    weights, amounts = stored_weights(added), brushed(status, posed)
    assert amounts[before[:, thigh] > 0.5].max() > 0.2, "the stroke missed the thigh"
    assert np.abs(weights[:, shin] - np.minimum(before[:, shin] + amounts, 1)).max() < 1e-3, "the falloff is wrong"
    assert (weights[amounts == 0] == before[amounts == 0]).all(), "weights outside the brush changed"

    start = start + [1, 0]
    status = stroke(["minus", "minus", "minus", "minus", "2"], "subtract")
    wanted = np.maximum(weights[:, shin] - brushed(status, skin_points(added, 0, 0.5)), 0)
    assert np.abs(stored_weights(save(2))[:, shin] - wanted).max() < 1e-3, "subtracting is wrong"

    viewer.xdotool("key", "ctrl+z")
    viewer.wait("an undo", lambda s: s["unsaved"] and s["settled"])
    assert (stored_weights(save(3)) == weights).all(), "undoing did not bring the weights back"
    viewer.xdotool("key", "ctrl+z")
    viewer.wait("the file's own weights", lambda s: s["temporary"] == 0 and s["settled"])

    start = start - [1, 0]
    status = stroke(["equal", "equal", "equal", "equal", "m", "1"], "add")
    mirrored, rest = stored_weights(save(4)), skin_points(original, None, 0)
    twins = np.linalg.norm(rest[:, None] - rest * [-1, 1, 1], axis=2).argmin(axis=1)
    gains = mirrored - before
    assert gains[:, shin].max() > 0.2
    assert np.abs(gains[twins, names.index("shin.R")] - gains[:, shin]).max() < 0.02, "the two sides differ"

    start = start + [1, 0]
    stroke(["3"], "smooth")
    viewer.xdotool("key", "Escape")
    viewer.wait("a warning before quitting", lambda s: "not saved" in (s["notice"] or ""))
    smoothed = save(5)
    skinned = [mesh for mesh in original.pose(None, 0).meshes if mesh.is_skinned]
    firsts = np.cumsum([0] + [len(mesh.positions) for mesh in skinned])
    corners = np.concatenate([original.indices(mesh) + first for mesh, first in zip(skinned, firsts, strict=False)])
    triangles = corners.reshape(-1, 3)
    rough, smooth = (
        ((w[triangles] - w[np.roll(triangles, 1, 1)]) ** 2).sum() for w in (mirrored, stored_weights(smoothed))
    )
    assert smooth < rough - 0.01, "smoothing did not lower the weights' Dirichlet energy"

    assert viewer.scene.read_bytes() == source, "the input was changed"
    assert np.abs(skin_points(smoothed, None, 0) - rest).max() < 1e-5, "the bind pose moved"
    for key in ("asset", "scenes", "nodes", "materials", "textures"):
        assert smoothed.document.get(key) == original.document.get(key), f"the {key} changed"
    for clip in range(len(original.document["animations"])):
        ours, theirs = smoothed.pose(clip, 0.3).nodes, original.pose(clip, 0.3).nodes
        assert all((ours[name] == theirs[name]).all() for name in theirs), "a clip changed"


def smooth_once(viewer: Viewer, joint: str, saved: str) -> Gltf:
    """Dabs the smoothing brush on a joint of a scene, and saves."""
    viewer.xdotool("key", "w", "3")
    status = viewer.wait("the brush", lambda s: s["settled"] and s["brush"] and s["brush"]["mode"] == "smooth")
    nodes = json.loads(viewer.command("pose", 0.5, None, "--json"))["nodes"]
    place = on_screen(status, np.array(next(node["position"] for node in nodes if node["path"].endswith(joint))))
    viewer.xdotool("mousemove", *np.round(place).astype(int), "click", 1)
    viewer.wait("a dab", lambda s: s["unsaved"])
    return Gltf(viewer.save("ctrl+s", saved))


def check_painting_an_import(viewer: Viewer) -> None:
    """The character's own file is saved, without the scene around it or the motion that was put on it."""
    original, saved = Gltf(CHARACTER), smooth_once(viewer, "shin.L", f"{CHARACTER.stem}-1.glb")
    assert saved.document["nodes"] == original.document["nodes"], "the scene got into the character's file"
    assert [clip["name"] for clip in saved.document["animations"]] == ["Walk", "Wave"], "the clips changed"
    assert np.abs(stored_weights(saved) - stored_weights(original)).max() > 1e-3, "the weights were not saved"


def check_painting_a_scene(viewer: Viewer) -> None:
    """A skin that no model file holds is saved in a bake of its scene."""
    saved = smooth_once(viewer, "left_arm", f"{viewer.scene.stem}-1.glb")
    subprocess.run([viewer.gambol, "bake", viewer.scene, "-o", "plain.glb"], cwd=viewer.folder, check=True)
    plain = Gltf(viewer.folder / "plain.glb")
    assert saved.document["nodes"] == plain.document["nodes"] and saved.duration(0) == plain.duration(0)
    assert np.abs(stored_weights(saved) - stored_weights(plain)).max() > 1e-3, "the weights were not saved"


def paint(gambol: Path, check: Callable[[Viewer], None], opened: str) -> None:
    """Runs a check in a window on one of the files that are put in its folder."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in (CHARACTER, CHARACTER.with_name("walk.bvh"), EXAMPLE.with_name("weight-painting.kdl")):
            shutil.copy(file, folder)
        walker = 'import "hero.glb" x=1 { rotate y=30; clip stroll file="walk.bvh" contacts=feet; play stroll; }'
        (folder / "walker.kdl").write_text(f"gambol 1\nsphere radius=0.1\n{walker}\n")
        viewer = Viewer(gambol, folder, folder / opened)
        try:
            viewer.wait("the window", lambda s: s["settled"])
            viewer.xdotool("search", "--sync", "--onlyvisible", "--name", "gambol", "windowfocus", "--sync")
            check(viewer)
            viewer.xdotool("key", "Escape")
            assert viewer.process.wait(PATIENCE) == 0
        finally:
            viewer.close()


def main() -> None:
    paint(Path(sys.argv[1]).resolve(), check_painting, "hero.glb")
    paint(Path(sys.argv[1]).resolve(), check_painting_an_import, "walker.kdl")
    paint(Path(sys.argv[1]).resolve(), check_painting_a_scene, "weight-painting.kdl")
    with tempfile.TemporaryDirectory() as name:
        check_gpu(Path(sys.argv[1]).resolve(), Path(name))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        viewer = Viewer(Path(sys.argv[1]).resolve(), folder, Path(shutil.copy(EXAMPLE, folder / "scene.kdl")))
        try:
            viewer.wait("the window", lambda s: s["settled"] and s["backend"] == "cpu")
            viewer.xdotool("search", "--sync", "--onlyvisible", "--name", "gambol", "windowfocus", "--sync")
            seconds, log = check_keys(viewer)
            check_walking(viewer)
            check_reloading(viewer, seconds, log)
            check_editing(viewer)
            viewer.xdotool("key", "Escape")
            assert viewer.process.wait(PATIENCE) == 0
        finally:
            viewer.close()


if __name__ == "__main__":
    main()
