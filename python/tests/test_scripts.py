"""Scripts and sound, from Python."""

import itertools
import os
import pickle
import threading
import wave

import numpy as np
import pytest

import gambol


def position(scene, name, time):
    pose = scene.pose(time)
    return pose.positions[pose.names.index(name)]


def count(tick):
    tick.state["seen"].append(tick.time)
    tick.place(tick.node, [len(tick.state["seen"]), 0, 0])


def counting():
    scene = gambol.parse("gambol 1; timeline seconds=3; box name=walker")
    scene.add_script("walker", count, state={"seen": []})
    return scene


def samples(path):
    with wave.open(os.fspath(path)) as file:
        assert (file.getframerate(), file.getnchannels(), file.getsampwidth()) == (48000, 2, 2)
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").reshape(-1, 2) / 32768


def test_state_is_restored_by_seeking_pickling_baking_and_adding(tmp_path):
    scene = counting()
    outer = gambol.Scene()
    outer.add("inner", scene)
    baked = gambol.open(gambol.bake(scene, tmp_path / "walker.glb"))
    for each, time in itertools.product([scene, pickle.loads(pickle.dumps(scene)), outer, baked], [2.5, 0.1, 1.5, 0]):
        assert position(each, "walker", time) == pytest.approx([60 * time, 0, 0], abs=1e-3)


def test_a_script_holds_a_body_up_and_moves_another_node():
    scene = gambol.parse("""gambol 1; var lift=0; sphere name=drone y=1 { body mass=2; }
        group dial; group gauge y=lift; group hand { group tip x=1; }""")

    def fly(tick):
        force = 2 * (9.81 + 16 * (3 - tick.position("drone")[1]) - 8 * tick.velocity("drone")[1])
        tick.impulse("drone", [0, force * tick.seconds, 0])
        tick.set(lift=force)
        tick.state += 1
        tick.translate("dial", [tick.state, 0, 0])
        tick.rotate("hand", [0, 0, 2], 22.5 * tick.seconds)

    scene.add_script("drone", fly, state=0, moves=["dial", "hand"])
    assert position(scene, "drone", 4)[1] == pytest.approx(3, abs=0.02)
    assert position(scene, "gauge", 4)[1] == pytest.approx(2 * 9.81, abs=0.01)
    assert position(scene, "dial", 4)[0] == 240 * 241 / 2
    assert position(scene, "tip", 4) == pytest.approx([0, 1, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda tick: 1 / 0, r"(?s)ZeroDivisionError.*test_scripts\.py"),
        (lambda tick: tick.position("nobody"), "nobody"),
        (lambda tick: tick.place(tick.node, [1, 2]), "3 numbers"),
        (lambda tick: gambol.parse("gambol 1"), "a script cannot open"),
        (lambda tick: exit(), "SystemExit"),
    ],
)
def test_a_failure_stops_a_render_with_the_node_and_the_time(fault, cause, tmp_path):
    scene = gambol.parse("gambol 1; timeline seconds=1; group car { box name=pilot; }")
    scene.add_script("pilot", lambda tick: tick.time < 0.5 or fault(tick))
    with pytest.raises(gambol.Error, match=cause) as raised:
        gambol.render(scene, tmp_path / "car.mp4", size=(32, 32))
    assert 'the script of "car/pilot" failed at 0.500 s' in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_a_script_reads_a_flock_and_fires_events():
    scene = gambol.parse("""gambol 1; var rung=0; on key=ring { set rung=2; }
        flock birds count=9 x=5 { sphere radius=0.1; }; group spy; group bell y=rung""")

    def watch(tick):
        tick.place("spy", tick.members("birds").mean(axis=0))
        if not tick.variable("rung"):
            tick.press("ring")

    scene.add_script("spy", watch)
    assert position(scene, "spy", 1) == pytest.approx(position(scene, "center", 59 / 60), abs=1e-4)
    assert position(scene, "bell", 1)[1] == 2


def test_what_could_not_be_restored_or_has_expired_is_refused():
    scene = gambol.parse("gambol 1; box")
    with pytest.raises(gambol.Error, match="deepcopy"):
        scene.add_script("box", count, state=threading.Lock())
    with pytest.raises(TypeError, match="generator"):
        scene.add_script("box", lambda tick: (yield))
    kept = []
    scene.add_script("box", kept.append)
    scene.pose(0.1)
    with pytest.raises(gambol.Error, match="only during the call"):
        kept[0].position("box")


def test_a_scripted_speaker_has_the_doppler_shift_also_when_joined_from_parts(tmp_path):
    scene = gambol.parse("gambol 1; timeline seconds=1.5; camera; box z=-60 { sound tone=440 near=10; }")
    scene.add_script("box", lambda tick: tick.translate("box", [0, 0, 30 * tick.seconds]))
    whole = samples(gambol.render(scene, tmp_path / "whole.wav"))
    spectrum = np.abs(np.fft.rfft(whole[24000:, 0] * np.hanning(48000), 4_800_000))
    assert spectrum.argmax() / 100 == pytest.approx(440 * 343 / (343 - 30), rel=1e-4)

    for frames in [range(20), range(20, 45)]:
        gambol.render(scene, tmp_path / "parts/%02d.png", frames=frames, size=(32, 32))
    joined = gambol.join(sorted((tmp_path / "parts").iterdir()), tmp_path / "joined.wav", fps=30)
    assert np.array_equal(samples(joined), whole)
    with pytest.warns(gambol.InputWarning, match="cannot carry sound"):
        gambol.render(scene, tmp_path / "mute.gif", size=(32, 32))
