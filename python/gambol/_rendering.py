"""Rendering to a file, here or in ranges of frames on a cluster."""

from __future__ import annotations

import base64
import hashlib
import itertools
import pickle
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from . import _cluster, _native
from ._messages import Error, collecting, report
from ._options import Keywords, Look, Moments, Opening, PathLike, Rendering, checked, frame_range, lowered, only
from ._scene import Scene, Source, as_scene

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack

#: The longest video that is put into a notebook.
EMBEDDED_BYTES = 64 << 20
MEDIA = {".mp4": "video/mp4", ".webm": "video/webm", ".gif": "image/gif", ".apng": "image/png", ".png": "image/png"}
MEDIA[".wav"] = "audio/wav"


@dataclass(frozen=True)
class Video:
    """A file that was rendered. It plays in a notebook, and can be used as a path."""

    path: Path
    #: How many moments were drawn.
    frames: int

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str | None:
        media = MEDIA.get(self.path.suffix.lower())
        if media is None or not self.path.is_file() or self.path.stat().st_size > EMBEDDED_BYTES:
            return None
        source = f'src="data:{media};base64,{base64.b64encode(self.path.read_bytes()).decode()}" style="max-width:100%"'
        if media.startswith("audio"):
            return f"<audio {source} controls></audio>"
        return (
            f"<img {source}>" if media.startswith("image") else f"<video {source} controls autoplay loop muted></video>"
        )


def render(
    source: Source, output: PathLike | None = None, *, client: Client | None = None, **options: Unpack[Rendering]
) -> Video:
    """Render a file, a scene or an array of joint positions, with whatever light, floor and camera it lacks.

    `output` is .mp4, .gif, .apng, one .png, frames such as "out/%04d.png", or .wav for the sound alone. Without it, the
    result is a temporary MP4 to look at in a notebook. It takes the keywords of `open`, and these, which are as the
    command's flags:

    - `size`: (width, height), by default (1280, 720)
    - `fps`, `frames`: frames a second, and a `range` of them
    - `time`, `sheet`: the moment that a .png shows, or its (columns, rows) of moments
    - `camera`: "follow", "fixed", "turntable" or the name of one in the scene
    - `background`: a colour, or "transparent"
    - `skeleton`, `plain`, `quality`, `threads`

    With a Dask `client`, its workers draw ranges of frames into a folder beside the output, which they must all see,
    and those are joined. The result is the same, and a run that was cut short goes on from the frames that it has.
    """
    keywords = checked(options, Rendering)
    scene, look = as_scene(source, only(keywords, Opening)), only(keywords, Look) | only(keywords, Moments)
    if output is not None:
        return _write(scene, Path(output), look, client)
    if client is not None:
        raise Error("with a client, give an output in a folder that the workers share")
    folder = tempfile.TemporaryDirectory(prefix="gambol-")
    video = _write(
        scene, Path(folder.name, "picture.png" if {"time", "sheet"} & set(look) else "video.mp4"), look, None
    )
    weakref.finalize(video, folder.cleanup)
    return video


def join(frames: Iterable[PathLike], output: PathLike, *, fps: float, as_given: bool = False) -> Video:
    """Write picture files, in order, as one .mp4, .gif or .apng. An .mp4 or a .wav gets the sound that they carry.

    Numbered files that were sorted as text are put in the order of their numbers, and missing or stale frames are an
    error. With `as_given`, exactly these files are joined in exactly this order.
    """
    paths = [Path(frame) for frame in frames]
    report(_native.join(paths, Path(output), fps, as_given))
    return Video(Path(output), len(paths))


def numbered(pattern: Path, frame: int) -> Path:
    """The file of one frame, for a name such as "%04d.png". Any other name is left as it is."""
    return _native.numbered(pattern, frame) or pattern


def _write(scene: Scene, output: Path, look: Keywords, client: Client | None) -> Video:
    is_one_piece = output.suffix.lower() in (".png", ".wav") and not _native.numbered(output, 0)
    if client is not None and not is_one_piece:
        return Video(output, _spread(scene, output, look, client))
    frames, remarks = scene._compiled.render(output, lowered(look))
    report(remarks)
    return Video(output, frames)


def _spread(scene: Scene, output: Path, look: Keywords, client: Client) -> int:
    film = scene._film(look, output)
    frames = frame_range(look.get("frames", range(film.frame_count)))
    look = {key: value for key, value in look.items() if key != "frames"} | {"size": film.size, "fps": film.fps}
    parts = output.absolute().with_name(f".{output.name}.parts")
    folder = parts / _fingerprint(scene, look)
    folder.mkdir(parents=True, exist_ok=True)
    files = {frame: folder / f"{frame}.png" for frame in frames}
    missing = [frame for frame, file in files.items() if not file.exists()]
    ranges = _ranges(missing, _cluster.shares(client, len(missing), each=4))
    drawn = _cluster.gather(client, [partial(_draw, scene, folder, look | {"frames": part}) for part in ranges])
    # A range may be empty of anything to see when the whole is not, so only what they all say is passed on.
    report(remark for remark in (drawn or [[]])[0] if remark not in film.messages and all(remark in it for it in drawn))
    if output.suffix.lower() == ".png":
        for frame, file in files.items():
            file.replace(numbered(output, frame))
    else:
        join(files.values(), output, fps=film.fps, as_given=True)
    shutil.rmtree(parts, ignore_errors=True)
    return len(frames)


def _draw(scene: Scene, folder: Path, look: Keywords) -> list[tuple[bool, str]]:
    if not folder.is_dir():
        raise Error(f"a worker cannot see {folder}; the output must be on a file system that they all share")
    with collecting() as remarks:
        _write(scene, folder / "%d.png", look, None)
    return remarks


def _ranges(frames: list[int], longest: int) -> Iterator[range]:
    for _, items in itertools.groupby(enumerate(frames), lambda item: item[1] - item[0]):
        run = [frame for _, frame in items]
        yield from (range(first, min(first + longest, run[-1] + 1)) for first in run[::longest])


def _fingerprint(scene: Scene, look: Keywords) -> str:
    """Differs whenever the frames might, so that those of another job are never taken up."""
    # Nothing shows whether a function, or anything that it calls, has changed.
    if scene._recipe.has_scripts():
        return uuid.uuid4().hex[:16]
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in scene._compiled.files()]
    job = pickle.dumps((_native.VERSION, scene._recipe, sorted(look.items()), stamps), protocol=4)
    return hashlib.sha256(job).hexdigest()[:16]
