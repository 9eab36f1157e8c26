"""Finding a controller for a figure, here or on a cluster."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from . import _cluster, _native
from ._messages import log, report
from ._options import Keywords, Opening, PathLike, Search, Training, checked, only
from ._scene import Scene, Source, as_scene

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack


def train(source: Source, output: PathLike, *, client: Client | None = None, **options: Unpack[Training]) -> float:
    """Find how a figure can use its muscles for the goal in its `train` statement, and return the best score.

    The controller goes to `output`, a .kdl file, with the learning curve beside it as .svg. A run that was cut short
    resumes from its checkpoint there. `figure`, `search`, `population` and `generations` override the scene's.
    With a Dask `client`, its workers score the candidates, and the controller is the same.
    """
    keywords = checked(options, Training)
    scene, search = as_scene(source, only(keywords, Opening)), only(keywords, Search)
    training = _native.Training(scene._compiled, search)
    report(training.messages())

    def score(done: int, total: int, candidates: list[list[float]]) -> list[float]:
        log.info("scoring generation %d of %d", done + 1, total)
        if client is None:
            return training.score(candidates)
        size = _cluster.shares(client, len(candidates), each=1)
        jobs = [partial(_score, scene, search, candidates[at : at + size]) for at in range(0, len(candidates), size)]
        return [each for scores in _cluster.gather(client, jobs) for each in scores]

    return training.write(Path(output), score)


def _score(scene: Scene, search: Keywords, candidates: list[list[float]]) -> list[float]:
    return _native.Training(scene._compiled, search).score(candidates)
