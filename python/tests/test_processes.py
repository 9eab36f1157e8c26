import multiprocessing
import os
import signal
import threading

import pytest
from conftest import walking

import gambol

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


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_works_after_its_parent_has():
    expected = checksum(10)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(checksum, [10]).get(timeout=120) == expected
