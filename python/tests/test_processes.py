import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import EXAMPLES, walking

import gambol

# Python warns of a fork beside threads, which is what is being tested.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")

ENDLESS = "gambol 1\ntimeline seconds=20000 fps=1\nflock count=3000 { sphere radius=0.1 segments=4; }"


@pytest.mark.parametrize(
    "work",
    [
        lambda scene, folder: gambol.render(scene, folder / "old.gif", size=(64, 48)),
        lambda scene, folder: scene.pose(20000),
        lambda scene, folder: scene.picture(20000),
    ],
)
def test_other_threads_run_meanwhile_and_ctrl_c_stops_the_work(work, ctrl_c, tmp_path):
    """The timer can fire only if the GIL is free, and the work would take many minutes."""
    scene = gambol.parse(ENDLESS)
    (tmp_path / "old.gif").write_text("earlier")
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work(scene, tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.gif", "earlier")]
    assert len(scene.pose(0.1).paths) > 3000


def checksum(frames):
    return int(gambol.open(walking(frames)).picture(size=(64, 48)).sum())


@forks
def test_a_forked_process_works_after_its_parent_has():
    expected = checksum(10)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(checksum, [10]).get(timeout=120) == expected


def in_a_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


@forks
def test_a_child_can_play_and_edit_a_scene_that_a_thread_was_playing_at_the_fork(ctrl_c):
    scene = gambol.parse(ENDLESS)
    expected = scene.pose(0.1).positions
    outcome = []

    def work():
        assert (scene.pose(0.1).positions == expected).all()
        assert scene.add("more") == "more"

    def fork_and_interrupt():
        try:
            in_a_child(work)
            outcome.append("done")
        finally:
            signal.raise_signal(signal.SIGINT)

    threading.Timer(0.3, fork_and_interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        scene.pose(20000)
    assert outcome == ["done"]


@forks
def test_a_child_can_edit_a_scene_that_a_thread_was_editing_at_the_fork():
    scene = gambol.Scene()
    is_over = threading.Event()

    def keep_editing():
        while not is_over.is_set():
            scene.remove(scene.add("busy"))

    def work():
        scene.add("mine")
        assert pickle.loads(pickle.dumps(scene)).paths == scene.paths

    editor = threading.Thread(target=keep_editing)
    editor.start()
    try:
        for _ in range(3):
            in_a_child(work)
    finally:
        is_over.set()
        editor.join()


@forks
def test_a_child_can_read_scene_text_that_works_in_parallel():
    text = f'gambol 1\nimport "{(EXAMPLES.parent / "tests/samples/props.glb").as_posix()}"'
    expected = gambol.parse(text).paths

    def work():
        assert gambol.parse(text).paths == expected

    in_a_child(work)


@forks
def test_a_child_can_go_on_with_its_parents_pictures(joints):
    scene = gambol.open(joints)
    pictures = scene.pictures(range(2), size=(32, 32), threads=2)
    next(pictures)

    def work():
        assert (next(pictures) == scene.picture(1 / 20, size=(32, 32))).all()

    in_a_child(work)


def test_edits_from_threads_are_all_kept():
    scene = gambol.Scene()
    other = gambol.parse("gambol 1\nlet n=0\nbox name=lid")

    def edit(index):
        scene.place(scene.add(f"node{index}"), [index, 0, 0])
        other.add(f"node{index}")
        if index % 10 == 0:
            other.set(n=index)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit, range(40)))
    assert len(other.paths) == 41
    for copy in [scene, pickle.loads(pickle.dumps(scene))]:
        assert [copy.transform(f"node{index}")[0, 3] for index in range(40)] == list(range(40))


@pytest.mark.parametrize("confine", [False, True])
def test_parsed_text_keeps_its_folder(confine, tmp_path, monkeypatch):
    for name in ["here", "there"]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "part.kdl").write_text(f"gambol 1\nbox name={name}")
    monkeypatch.chdir(tmp_path / "here")
    scene = gambol.parse('gambol 1\nlet n=1\ninclude "part.kdl"', confine=confine)
    holder = gambol.Scene()
    holder.add("held", scene)
    pickled = pickle.dumps([scene, holder])
    monkeypatch.chdir(tmp_path / "there")
    scene.set(n=2)
    assert [each.paths[-1] for each in [scene, *pickle.loads(pickled)]] == ["here", "here", "held/here"]


def test_join_orders_frames_and_says_what_is_missing(joints, tmp_path):
    gambol.render(joints[:12], tmp_path / "f/%d.png", size=(32, 32))
    whole = gambol.render(joints[:12], tmp_path / "whole.apng", size=(32, 32)).path
    frames = sorted(tmp_path.glob("f/*.png"))
    assert gambol.join(frames, tmp_path / "a.apng", fps=20).path.read_bytes() == whole.read_bytes()
    assert gambol.join(frames, tmp_path / "a.apng", fps=20, as_given=True).path.read_bytes() != whole.read_bytes()
    with pytest.warns(gambol.InputWarning, match="0 to 11"):
        gambol.join(frames[:2], tmp_path / "a.apng", fps=20)


def test_a_batch_knows_a_percent_escape_from_a_frame_number(joints, tmp_path):
    for _ in range(2):
        batch = gambol.render_each({"a": joints[:3]}, tmp_path / "{name}%20dog.png", size=(32, 32))
    assert (list(batch.skipped), os.listdir(tmp_path)) == (["a"], ["a%20dog.png"])
