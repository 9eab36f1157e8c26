"""Motion capture from a video."""

from pathlib import Path

from . import _native
from ._messages import report
from ._options import PathLike


def capture(
    video: PathLike,
    output: PathLike,
    *,
    model: PathLike | None = None,
    height: float | None = None,
    person: int | None = None,
    rate: float | None = None,
    fov: float | None = None,
    overlay: PathLike | None = None,
) -> Path:
    """Write a person's motion in a video, or in a folder of pictures, as .bvh, .glb or the like, and return the path.

    The keywords are the command's flags. Spans that are in doubt are warned of, and a terminal shows a progress bar.
    """
    keywords = {"model": model, "height": height, "person": person, "rate": rate, "fov": fov, "overlay": overlay}
    report(_native.capture(Path(video), Path(output), keywords))
    return Path(output)
