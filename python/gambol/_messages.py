"""Errors, warnings and notes, in the words of the command line."""

import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: Whether it is only a note, and its text.
Remark = tuple[bool, str]

log = logging.getLogger("gambol")
_collected: ContextVar[list[Remark] | None] = ContextVar("collected", default=None)


class Error(ValueError):
    """Bad input. Its text is what the command would print: the place, the cause and a hint."""

    __module__ = "gambol"


class InputWarning(UserWarning):
    """Something was wrong, missing or approximated, and there is still a result."""

    __module__ = "gambol"


def report(remarks: Iterable[Remark]) -> None:
    """Warn of each at the caller's own line, but log those that only say what was assumed."""
    collected = _collected.get()
    if collected is not None:
        collected.extend(remarks)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    for is_note, text in remarks:
        if is_note:
            log.info(text.removeprefix("note: "))
        else:
            warnings.warn(text.removeprefix("warning: "), InputWarning, stacklevel=level)


@contextmanager
def collecting() -> Iterator[list[Remark]]:
    """Keep what this thread reports, so that a worker can hand it back."""
    remarks: list[Remark] = []
    token = _collected.set(remarks)
    try:
        yield remarks
    finally:
        _collected.reset(token)
