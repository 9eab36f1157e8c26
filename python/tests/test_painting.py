"""Strokes on files that are written here, and read back by the NumPy reader of the CI checks."""

import copy
import json
import pickle
import runpy
import struct

import numpy as np
import pytest
from conftest import EXAMPLES

import gambol

Gltf = runpy.run_path(str(EXAMPLES.parent / ".ci/checks/gltf_reader.py"))["Gltf"]
SAMPLES = EXAMPLES.parent / "tests/samples"
JOINTS = ["chest", "arm.L", "hand.L", "arm.R", "hand.R", "neck", "belly"]
ORIGINS = np.array([[0, 0, 0], [0.4, 0, 0], [0.8, 0, 0], [-0.4, 0, 0], [-0.8, 0, 0], [0, 0.1, 0], [0, -0.1, 0]])
PARENTS = [None, 0, 1, 0, 3, 0, 0]
COMPONENTS = {"uint8": 5121, "uint16": 5123, "float32": 5126}


def strip(first=-12, last=12, z=0.0):
    """Three rows of points 0.1 apart along X, whose diagonals are mirror images about the middle."""
    points = np.array([[x / 10, y / 10, z] for x in range(first, last + 1) for y in (-1, 0, 1)])
    triangles = []
    for column in range(last - first):
        for a in (3 * column, 3 * column + 1):
            b, c, d = a + 3, a + 4, a + 1
            triangles += [[a, b, c], [a, c, d]] if column + first >= 0 else [[a, b, d], [b, c, d]]
    return points, np.array(triangles)


def rigid(points):
    """Each point wholly on the joint that it lies beyond, as points x joints."""
    x = points[:, 0]
    return np.eye(len(JOINTS))[np.select([x > 0.75, x > 0.35, x < -0.75, x < -0.35], [2, 1, 4, 3], 0)]


class Builder:
    """A GLB of the skeleton above. Its one clip raises the left arm through a right angle in a second."""

    def __init__(self):
        self.binary = b""
        nodes = [{"name": name} for name in JOINTS]
        for joint, parent in enumerate(PARENTS):
            if parent is not None:
                nodes[joint]["translation"] = (ORIGINS[joint] - ORIGINS[parent]).tolist()
                nodes[parent].setdefault("children", []).append(joint)
        self.json = {"asset": {"version": "2.0", "copyright": "ours"}, "scenes": [{"nodes": [0]}], "nodes": nodes}
        self.json |= {"accessors": [], "bufferViews": [], "meshes": [], "skins": []}
        times = self.accessor(np.float32([[0], [1]]), min=[0], max=[1])
        turns = self.accessor(np.float32([[0, 0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]]))
        channel = {"sampler": 0, "target": {"node": 1, "path": "rotation"}}
        self.json["animations"] = [{"samplers": [{"input": times, "output": turns}], "channels": [channel]}]

    def accessor(self, values, **more):
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": values.nbytes}
        self.binary += values.tobytes() + bytes(-values.nbytes % 4)
        self.json["bufferViews"].append(view)
        kind = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[values.shape[1]]
        place = {"bufferView": len(self.json["bufferViews"]) - 1, "componentType": COMPONENTS[values.dtype.name]}
        self.json["accessors"].append({**place, "count": len(values), "type": kind, **more})
        return len(self.json["accessors"]) - 1

    def mesh(self, points, primitives, weights, joints=None, sets=1, stored="float32"):
        """The primitives share one list of vertices. `joints` are those that its skin lists."""
        joints = joints or list(range(len(JOINTS)))
        weights = np.pad(weights[:, joints], [(0, 0), (0, 8)])
        slots = np.argsort(-weights, axis=1, kind="stable")[:, : 4 * sets]
        values = np.take_along_axis(weights, slots, axis=1)
        whole = {} if stored == "float32" else {"normalized": True}
        values = np.round(values * np.iinfo(stored).max) if whole else values
        attributes = {"POSITION": self.accessor(np.float32(points)), "_HEAT": self.accessor(np.float32(points[:, :1]))}
        for n in range(sets):
            attributes[f"JOINTS_{n}"] = self.accessor(np.uint8(slots * (values > 0))[:, 4 * n : 4 * n + 4])
            attributes[f"WEIGHTS_{n}"] = self.accessor(values[:, 4 * n : 4 * n + 4].astype(stored), **whole)
        indices = [self.accessor(np.uint16(triangles).reshape(-1, 1)) for triangles in primitives]
        listed = [{"attributes": attributes, "indices": each, "extras": {"own": each}} for each in indices]
        binds = np.tile(np.eye(4), (len(joints), 1, 1))
        binds[:, 3, :3] = -ORIGINS[joints]
        number = len(self.json["meshes"])
        self.json["meshes"].append({"primitives": listed, "extras": {"tag": number}})
        matrices = self.accessor(np.float32(binds).reshape(-1, 16))
        self.json["skins"].append({"name": f"skin{number}", "joints": joints, "inverseBindMatrices": matrices})
        self.json["scenes"][0]["nodes"].append(len(self.json["nodes"]))
        self.json["nodes"].append({"name": f"mesh{number}", "mesh": number, "skin": number})
        return self

    def write(self, path):
        text = json.dumps(self.json | {"buffers": [{"byteLength": len(self.binary)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.binary), b"BIN\0")
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(self.binary)) + chunks + self.binary)
        return path


def stored_weights(file, mesh=0):
    """Of a mesh's first primitive, as vertices x joints."""
    node = next(node for node in file.document["nodes"] if node.get("mesh") == mesh)
    joints = np.array(file.document["skins"][node["skin"]]["joints"])
    attributes = file.document["meshes"][mesh]["primitives"][0]["attributes"]
    weights = np.zeros((len(file.accessor(attributes["POSITION"])), len(JOINTS)))
    for name in (name for name in attributes if name.startswith("JOINTS_")):
        places = np.arange(len(weights))[:, None], joints[file.accessor(attributes[name]).astype(int)]
        np.add.at(weights, places, file.accessor(attributes[name.replace("JOINTS", "WEIGHTS")]))
    return weights


def saved(scene, folder):
    return Gltf(gambol.bake(scene, folder / "painted.glb"))


def falloff(points, centre, radius):
    nearness = np.clip(1 - np.linalg.norm(points - centre, axis=1) / radius, 0, 1)
    return nearness**2 * (3 - 2 * nearness)


def raised(weights, joint, amounts):
    """Mixing in the joint by the share that lifts it by the amount, which scales the others alike."""
    share = np.minimum(amounts / np.maximum(1 - weights[:, joint], 1e-12), 1)[:, None]
    return (1 - share) * weights + share * np.eye(len(JOINTS))[joint]


@pytest.fixture
def figure(tmp_path):
    points, triangles = strip()
    return Builder().mesh(points, [triangles], rigid(points)).write(tmp_path / "figure.glb")


@pytest.mark.parametrize("stored", ["float32", "uint8", "uint16"])
def test_a_dab_on_the_posed_mesh_adds_its_falloff_and_all_else_is_kept(tmp_path, stored):
    points, triangles = strip()
    weights = 0.8 * rigid(points) + 0.2 * np.eye(len(JOINTS))[5]
    # Two primitives with one list of vertices, of which the small one is read without those that it does not use.
    source = (
        Builder().mesh(points, [triangles[:-20], triangles[-20:]], weights, stored=stored).write(tmp_path / "a.glb")
    )
    before, scene = Gltf(source), gambol.open(source)
    scene.paint_weights("add", [0.4, 0.45, 0], joint="hand.L", radius=0.4, strength=0.5, time=1)
    after = saved(scene, tmp_path)

    amounts = 0.5 * falloff(before.pose(0, 1).meshes[0].positions, [0.4, 0.45, 0], 0.4)
    assert (amounts > 0.01).sum() > 10
    np.testing.assert_allclose(stored_weights(after), raised(weights, 2, amounts), atol=1e-5)
    for key in ("asset", "nodes", "scenes"):
        assert after.document[key] == before.document[key]
    (old,), (new,) = before.document["meshes"], after.document["meshes"]
    assert new["extras"] == old["extras"] and new["primitives"][0]["attributes"] == new["primitives"][1]["attributes"]
    for ours, theirs in zip(new["primitives"], old["primitives"], strict=True):
        assert ours["extras"] == theirs["extras"]
        assert (after.accessor(ours["indices"]) == before.accessor(theirs["indices"])).all()
        for name in ("POSITION", "_HEAT"):
            assert (after.accessor(ours["attributes"][name]) == before.accessor(theirs["attributes"][name])).all()


@pytest.mark.parametrize("sets", [1, 2])
def test_a_vertex_keeps_as_many_joints_as_its_file_has_room_for(tmp_path, sets):
    points, triangles = strip()
    row = np.array([0.4, 0.3, 0.2, 0.1, 0, 0, 0] if sets == 1 else [0.4, 0.3, 0.15, 0.1, 0.05, 0, 0])
    source = Builder().mesh(points, [triangles], np.tile(row, (len(points), 1)), sets=sets).write(tmp_path / "a.glb")
    scene = gambol.open(source)
    assert scene.paint_weights("add", [0, 0, 0], joint="neck", radius=0.05, strength=0.5) == 1
    kept = row * [1, 1, 1, 0, 0, 0, 0] if sets == 1 else row
    wanted = 0.5 * kept / kept.sum() + 0.5 * np.eye(len(JOINTS))[5]
    np.testing.assert_allclose(stored_weights(saved(scene, tmp_path))[len(points) // 2], wanted, atol=1e-6)


def test_subtracting_the_only_joint_gives_its_weight_to_the_nearest_other(figure):
    scene = gambol.open(figure)
    scene.paint_weights("subtract", [0.4, 0, 0], [0.7, 0, 0], joint="arm.L", radius=0.05, strength=0.25)
    points = strip()[0]
    for joint, x in (("chest", 0.4), ("hand.L", 0.7)):
        gained = scene.skin_weights(joint) - rigid(points)[:, JOINTS.index(joint)]
        np.testing.assert_allclose(gained, 0.25 * falloff(points, [x, 0, 0], 0.05), atol=1e-6)


def test_a_mirrored_stroke_is_symmetric_though_the_pose_is_not(figure, tmp_path):
    alone, mirrored = gambol.open(figure), gambol.open(figure)
    for scene in (alone, mirrored):
        path = [[0.4, 0.1, 0], [0.4, 0.3, 0]]
        scene.paint_weights("add", path, joint="hand.L", radius=0.2, strength=0.6, time=1, mirror=scene is mirrored)
        scene.paint_weights("smooth", path, radius=0.2, time=1, mirror=scene is mirrored)
    points = strip()[0]
    weights, left = stored_weights(saved(mirrored, tmp_path)), points[:, 0] > 0
    assert np.abs(weights - rigid(points)).max() > 0.3
    np.testing.assert_allclose(weights[left], stored_weights(saved(alone, tmp_path))[left], atol=1e-6)
    reflected = weights.reshape(-1, 3, len(JOINTS))[::-1].reshape(weights.shape)[:, [0, 3, 4, 1, 2, 5, 6]]
    np.testing.assert_allclose(weights, reflected, atol=1e-5)


def test_a_mirrored_stroke_does_not_paint_the_middle_twice(figure):
    scene = gambol.open(figure)
    scene.paint_weights("add", [0.1, 0, 0], joint="neck", radius=0.3, strength=0.4, mirror=True)
    wanted = 0.4 * np.maximum(*(falloff(strip()[0], [x, 0, 0], 0.3) for x in (0.1, -0.1)))
    np.testing.assert_allclose(scene.skin_weights("neck"), wanted, atol=1e-6)


def test_smoothing_crosses_a_seam_between_skins_that_list_different_joints(tmp_path):
    (inner, inner_triangles), (outer, outer_triangles) = strip(-12, 5), strip(5, 12)
    builder = Builder().mesh(inner, [inner_triangles], rigid(inner), joints=[4, 3, 1, 0])
    source = builder.mesh(outer, [outer_triangles], rigid(outer), joints=[2, 1]).write(tmp_path / "a.glb")
    scene = gambol.open(source)
    scene.paint_weights("smooth", [0.5, 0, 0], radius=0.5)
    file = saved(scene, tmp_path)

    # Eight half steps of the umbrella operator, on the strip in one piece.
    points, triangles = strip()
    edges = np.zeros((len(points), len(points)))
    edges[triangles, np.roll(triangles, 1, axis=1)] = edges[np.roll(triangles, 1, axis=1), triangles] = 1
    wanted, rates = rigid(points), 0.5 * falloff(points, [0.5, 0, 0], 0.5)[:, None]
    for _ in range(8):
        wanted = wanted + rates * (edges @ wanted / edges.sum(axis=1, keepdims=True) - wanted)
    np.testing.assert_allclose(stored_weights(file, 0), wanted[: len(inner)], atol=2e-4)
    np.testing.assert_allclose(stored_weights(file, 1), wanted[-len(outer) :], atol=2e-4)
    skins = [file.document["skins"][node["skin"]] for node in file.document["nodes"] if "skin" in node]
    assert [(skin["name"], skin["joints"]) for skin in skins] == [("skin0", [4, 3, 1, 0, 2]), ("skin1", [2, 1, 0])]
    np.testing.assert_allclose(file.pose(None, 0).meshes[1].positions, outer, atol=1e-6)
    first, second = file.pose(0, 1).meshes
    np.testing.assert_allclose(first.positions[-3:], second.positions[:3], atol=1e-6)


def test_a_connected_stroke_spares_a_layer_that_is_only_near(tmp_path):
    (skin, triangles), (coat, _) = strip(), strip(z=0.02)
    source = (
        Builder().mesh(skin, [triangles], rigid(skin)).mesh(coat, [triangles], rigid(coat)).write(tmp_path / "a.glb")
    )
    for connected in (False, True):
        scene = gambol.open(source)
        scene.paint_weights("add", [0.03, 0.04, 0.02], joint="neck", radius=0.3, connected=connected)
        wanted = falloff(np.vstack([skin, coat]), [0.03, 0.04, 0.02], 0.3)
        wanted[: len(skin)] *= not connected
        np.testing.assert_allclose(scene.skin_weights("neck"), wanted, atol=1e-4)


def test_one_copy_of_a_character_is_painted_and_the_other_stays(figure, tmp_path):
    scene = gambol.Scene()
    scene.add("plain", figure)
    scene.place(scene.add("painted", figure), [0, 0, 0.05], [0, np.sin(0.3), 0, np.cos(0.3)])
    count = len(strip()[0])
    scene.paint_weights("add", scene.vertices()[-2], joint="painted/chest/arm.L", radius=0.3, mirror=True)
    again = gambol.open(gambol.bake(scene, tmp_path / "both.glb"))
    for joint, x in (("arm.L", 1.2), ("arm.R", -1.2)):
        own = rigid(strip()[0])[:, JOINTS.index(joint)]
        assert (again.skin_weights(f"plain/chest/{joint}")[:count] == own).all()
        wanted = own + falloff(strip()[0], [x, 0, 0], 0.3)
        np.testing.assert_allclose(again.skin_weights(f"painted/chest/{joint}")[count:], wanted, atol=1e-4)


@pytest.mark.parametrize("name", ["hero.glb", "hero-draco.glb", "hero-meshopt.glb"])
def test_compressed_meshes_stay_so_and_take_the_new_weights(tmp_path, name):
    scene = gambol.open(SAMPLES / name)
    old, points = scene.skin_weights("forearm.L"), scene.vertices(0.5)
    centre = points[np.argmax(old > 0.3)]
    scene.paint_weights("add", centre, joint="forearm.L", radius=0.2, strength=0.5, time=0.5)
    again = gambol.open(gambol.bake(scene, tmp_path / name))
    wanted = np.minimum(old + 0.5 * falloff(points, centre, 0.2), 1)
    assert np.abs(wanted - old).max() > 0.2
    np.testing.assert_allclose(again.skin_weights("forearm.L"), wanted, atol=2e-4)
    ours, theirs = Gltf(tmp_path / name).document, Gltf(SAMPLES / name).document
    assert ours.get("extensionsRequired") == theirs.get("extensionsRequired") and ours["nodes"] == theirs["nodes"]


def test_a_copy_undoes_and_a_pickle_repeats_the_strokes(figure):
    scene = gambol.open(figure)
    before = copy.copy(scene)
    scene.paint_weights("add", [0, 0, 0], joint="neck", radius=0.3)
    assert not before.skin_weights("neck").any() and scene.skin_weights("neck").max() == 1
    assert (pickle.loads(pickle.dumps(scene)).skin_weights("neck") == scene.skin_weights("neck")).all()


@pytest.mark.parametrize(
    ("mode", "path", "keywords", "cause"),
    [
        ("add", [0, 0, 3], {"joint": "neck"}, "reaches no vertex: its radius is 0.2, and the nearest is 3 away"),
        ("add", [0, 0, 0], {"joint": "mesh0"}, "is not a joint"),
        ("add", [0, 0, 0], {"joint": "nec"}, 'did you mean "neck"'),
        ("add", [0, 0, 0], {}, "give a joint"),
        ("smooth", [0, 0, 0], {"joint": "neck"}, "takes none"),
        ("blur", [0, 0, 0], {}, 'not "blur"'),
        ("smooth", [0, 0], {}, "points x 3"),
        ("smooth", np.zeros((0, 3)), {}, "at least one point"),
        ("smooth", [0, np.nan, 0], {}, "must be finite"),
        ("smooth", [0, 0, 0], {"radius": 0}, "radius must be more than 0"),
        ("smooth", [0, 0, 0], {"strength": 2}, "strength must be from 0 to 1"),
        ("smooth", [0, 0, 0], {"time": np.inf}, "not a time"),
    ],
)
def test_a_bad_stroke_is_refused_with_its_cause(figure, mode, path, keywords, cause):
    with pytest.raises(gambol.Error, match=cause):
        gambol.open(figure).paint_weights(mode, path, **{"radius": 0.2, **keywords})
