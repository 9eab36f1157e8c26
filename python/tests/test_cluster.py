"""A real Dask scheduler and two workers, each a process of its own, on loopback."""

import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from conftest import EXAMPLES, command, contents, walking
from distributed import Client

import gambol

SMALL = {"size": (96, 64)}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.file, self.processes = str(folder / "scheduler.json"), {}
        self.start("scheduler", "scheduler", "--port", "0")
        self.client = Client(scheduler_file=self.file, timeout=120)

    def start(self, name, *words):
        words = [sys.executable, "-m", "dask", *words, "--scheduler-file", self.file, *LOOPBACK]
        self.processes[name] = subprocess.Popen(words, stderr=subprocess.DEVNULL)

    def fill(self):
        for _ in range(2 - len(self.client.nthreads())):
            name = f"worker-{len(self.processes)}"
            self.start(name, "worker", "--name", name, "--nthreads", "1", "--no-nanny")
        self.client.wait_for_workers(2, timeout=120)

    @contextmanager
    def losing_a_worker(self):
        """Kills one while it has work in hand."""
        names = {address: worker["name"] for address, worker in self.client.scheduler_info()["workers"].items()}
        over, killed = threading.Event(), []

        def watch():
            while not killed and not over.wait(0.005):
                for address in [address for address, tasks in self.client.processing().items() if tasks][:1]:
                    self.processes[names[address]].kill()
                    killed.append(address)

        thread = threading.Thread(target=watch)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()
        assert killed and killed[0] not in self.client.nthreads()


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.client.close()
    for process in cluster.processes.values():
        process.kill()
        process.wait()


@pytest.fixture
def cluster(started):
    started.fill()
    return started


def test_simulated_frames_are_the_same_when_a_worker_is_killed(cluster, tmp_path):
    scene = gambol.open(EXAMPLES / "birds.kdl")
    gambol.render(scene, tmp_path / "alone/%04d.png", frames=range(5, 53), **SMALL)
    with cluster.losing_a_worker():
        gambol.render(scene, tmp_path / "spread/%04d.png", frames=range(5, 53), client=cluster.client, **SMALL)
    assert len(contents(tmp_path / "alone")) == 48
    assert contents(tmp_path / "spread") == contents(tmp_path / "alone")


@pytest.mark.parametrize(
    ("name", "options"), [("walk.mp4", {}), ("walk.gif", {"rate": 120}), ("walk.apng", {"background": "transparent"})]
)
def test_a_joined_video_is_the_same_file(cluster, joints, name, options, tmp_path):
    gambol.render(joints, tmp_path / "alone" / name, **options, **SMALL)
    gambol.render(joints, tmp_path / "spread" / name, client=cluster.client, **options, **SMALL)
    assert contents(tmp_path / "spread") == contents(tmp_path / "alone")


@pytest.mark.parametrize("name", ["car.mp4", "car.wav"])
def test_a_split_render_has_the_same_scripts_and_sound(cluster, name, tmp_path):
    scene = gambol.parse("gambol 1; timeline seconds=1; box { sound tone=440; }; camera z=9")
    scene.add_script("box", lambda tick: tick.translate("box", [5 * tick.seconds, 0, 0]))
    gambol.render(scene, tmp_path / "alone" / name, **SMALL)
    gambol.render(scene, tmp_path / "spread" / name, client=cluster.client, **SMALL)
    assert contents(tmp_path / "spread") == contents(tmp_path / "alone")


def test_a_split_render_goes_on_from_the_frames_that_it_has(cluster, joints, tmp_path, monkeypatch):
    def cut_short(*_, **__):
        raise KeyboardInterrupt

    output = tmp_path / "spread/walk.mp4"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gambol._rendering.join", cut_short)
        gambol.render(joints, output, client=cluster.client, **SMALL)
    next(output.parent.glob(".*/*/7.png")).unlink()
    jobs, submit = [], cluster.client.submit
    monkeypatch.setattr(cluster.client, "submit", lambda *words, **keys: jobs.append(words) or submit(*words, **keys))
    gambol.render(joints, output, client=cluster.client, **SMALL)
    gambol.render(joints, tmp_path / "alone/walk.mp4", **SMALL)
    assert len(jobs) == 1
    assert contents(output.parent) == contents(tmp_path / "alone")


def test_a_controller_is_the_same_when_a_worker_is_killed(cluster, tmp_path):
    scene = EXAMPLES / "inchworm.kdl"
    assert (
        command("train", scene, "--population", 8, "--generations", 5, "-o", tmp_path / "alone/c.kdl").returncode == 0
    )
    local = gambol.train(scene, tmp_path / "local/c.kdl", population=8, generations=5)
    with cluster.losing_a_worker():
        spread = gambol.train(scene, tmp_path / "spread/c.kdl", population=8, generations=5, client=cluster.client)
    assert spread == local
    assert contents(tmp_path / "spread") == contents(tmp_path / "local") == contents(tmp_path / "alone")


@pytest.mark.parametrize("is_spread", [False, True])
def test_a_batch_reports_a_bad_file_and_skips_what_is_done(cluster, is_spread, tmp_path):
    clips, client = tmp_path / "clips", cluster.client if is_spread else None
    clips.mkdir()
    np.save(clips / "a.npy", walking(10))
    (clips / "b.bvh").write_text("HIERARCHY\nROOT")
    np.save(clips / "c.npy", walking(14))
    with pytest.warns(gambol.InputWarning, match='"b" failed'):
        first = gambol.render_each(clips, tmp_path / "out/{name}.gif", client=client, **SMALL)
    assert (list(first.written), list(first.failed)) == (["a", "c"], ["b"])
    assert "b.bvh" in first.failed["b"]
    assert first.written["c"].read_bytes() == gambol.render(walking(14), tmp_path / "c.gif", **SMALL).path.read_bytes()

    gambol.bake(walking(12), clips / "b.bvh")
    second = gambol.render_each(clips, tmp_path / "out/{name}.gif", client=client, **SMALL)
    assert (list(second.written), list(second.skipped), second.failed) == (["b"], ["a", "c"], {})


def test_a_folder_is_retargeted_as_the_command_does_it(cluster, tmp_path):
    hero, clip = gambol.bake(walking(4) * 0.8, tmp_path / "hero.glb"), tmp_path / "clips/walk.bvh"
    gambol.bake(walking(), clip)
    batch = gambol.bake_each(clip.parent, tmp_path / "out/{name}.glb", on=hero, client=cluster.client)
    assert command("bake", hero, clip, "-o", tmp_path / "theirs.glb").returncode == 0
    assert batch.written["walk"].read_bytes() == (tmp_path / "theirs.glb").read_bytes()
