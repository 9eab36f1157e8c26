"""One job for each of many clips, going on past those that fail."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _cluster, _native
from ._messages import Error, collecting, report
from ._options import Baking, Keywords, Opening, PathLike, Rendering, checked, lowered, only
from ._rendering import numbered, render
from ._scene import Source, bake, opened, recipe
from ._sources import Recipe

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack

Sources = PathLike | Iterable[PathLike] | Mapping[str, Source]

#: The files of a folder that are taken for clips.
SUFFIXES = {suffix for suffix, _ in _native.suffixes()}


@dataclass(frozen=True)
class Batch:
    """What became of each clip, by its name."""

    written: dict[str, Path] = field(default_factory=dict)
    #: Those whose outputs were there already.
    skipped: dict[str, Path] = field(default_factory=dict)
    #: With the cause.
    failed: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<gambol.Batch: {len(self.written)} written, {len(self.skipped)} skipped, {len(self.failed)} failed>"


def render_each(
    sources: Sources,
    output: PathLike,
    *,
    on: Source | None = None,
    overwrite: bool = False,
    client: Client | None = None,
    **options: Unpack[Rendering],
) -> Batch:
    """Render each of many clips to `output`, in which "{name}" stands for the clip's.

    `sources` is a folder, some paths, or a dictionary from names to anything that can be opened. `on` is a character
    to put each motion on. A file that is a batch gives "name-0", "name-1" and so on.
    An output that exists is skipped, unless `overwrite` is set. A clip that fails is warned of
    and listed in the result, and the rest go on. With a Dask `client`, its workers do the work.
    """
    return _each(render, sources, output, on, overwrite, client, checked(options, Rendering))


def bake_each(
    sources: Sources,
    output: PathLike,
    *,
    on: Source | None = None,
    overwrite: bool = False,
    client: Client | None = None,
    **options: Unpack[Baking],
) -> Batch:
    """As `render_each`, but it bakes. With `on`, this retargets a folder of clips."""
    return _each(bake, sources, output, on, overwrite, client, checked(options, Baking))


def _each(
    write: Callable[..., object],
    sources: Sources,
    pattern: PathLike,
    character: Source | None,
    overwrite: bool,
    client: Client | None,
    keywords: Keywords,
) -> Batch:
    if "{name}" not in os.fspath(pattern):
        raise Error('the output must hold {name}, as in "videos/{name}.mp4"')
    reading = only(keywords, Opening)
    writing = {key: value for key, value in keywords.items() if key not in reading}
    batch, jobs = Batch(), {}

    def fail(name: str, cause: Exception) -> None:
        batch.failed[name] = str(cause) if isinstance(cause, Error) else repr(cause)
        report([(False, f'"{name}" failed: {batch.failed[name]}')])

    for name, source, own in _samples(_named(sources), reading):
        output = Path(os.fspath(pattern).replace("{name}", name))
        if not overwrite and numbered(output, keywords.get("frames", range(1)).start).exists():
            batch.skipped[name] = output
            continue
        try:
            plan = recipe(source, (), own) if character is None else recipe(character, (source,), own)
            jobs[name] = output, partial(_job, write, name, plan.anchored(), output.absolute(), writing)
        except Error as cause:
            fail(name, cause)
    with _cluster.started(client, [job for _, job in jobs.values()]) as results:
        for (name, (output, _)), result in zip(jobs.items(), results, strict=True):
            try:
                remarks = result()
            # Whatever one file does to its worker, even killing it, must not end the batch.
            except Exception as cause:
                fail(name, cause)
            else:
                batch.written[name] = output
                report(remarks)
    return batch


def _job(
    write: Callable[..., object], name: str, plan: Recipe, output: Path, keywords: Keywords
) -> list[tuple[bool, str]]:
    with collecting() as remarks:
        write(opened(plan), output, **keywords)
    return [(is_note, f'"{name}": {text.split(": ", 1)[-1]}') for is_note, text in remarks]


def _samples(sources: Mapping[str, Any], reading: Keywords) -> Iterator[tuple[str, Any, Keywords]]:
    """Each source with its name and how to read it; for a file that is a batch, each of its samples."""
    for name, source in sources.items():
        count = 1
        if isinstance(source, str | os.PathLike) and "sample" not in reading:
            # A file that cannot be counted is one job, which reports the cause.
            with contextlib.suppress(Error):
                count = _native.Scene.sample_count(Path(source), lowered(reading))
        if count == 1:
            yield name, source, reading
        else:
            for sample in range(count):
                yield f"{name}-{sample:0{len(str(count - 1))}}", source, reading | {"sample": sample}


def _named(sources: Sources) -> Mapping[str, Any]:
    if isinstance(sources, Mapping):
        return sources
    named: dict[str, Path] = {}
    for path in _folder(Path(sources)) if isinstance(sources, str | os.PathLike) else map(Path, sources):
        # In an output's name, dots alone would mean a folder, and % a frame number.
        name = path.stem.replace("%" if path.stem.strip(".") else ".", "_")
        if named.setdefault(name, path) != path:
            raise Error(f"{named[name]} and {path} would both be written under the name {name}")
    return named


def _folder(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise Error(f"{folder} is not a folder; give a folder, a list of paths or a dictionary")
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    files = [path for path in files if not path.name.startswith(".") and not path.name.endswith(".skeleton.json")]
    if not files:
        raise Error(f"{folder} holds no file that ends in {', '.join(sorted(SUFFIXES))}")
    return files
