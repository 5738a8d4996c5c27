"""What the command line prints to the standard error: notes and progress."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from ._native import Progress

OnProgress = Callable[[Progress], object]

_FIRST_DRAWN_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


class Note(UserWarning):
    """A remark on input that was accepted, but that may not be what was meant."""

    __module__ = "voxdose"


def warn(text: str) -> None:
    """Warns at the line that called into this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, Note, stacklevel=level)


def _is_watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


@contextmanager
def progress_display(progress: bool | OnProgress | None) -> Iterator[OnProgress | None]:
    """Gives what a run should call after each batch. A bar is erased when the run ends."""
    if callable(progress):
        yield progress
        return
    if not (_is_watched() if progress is None else progress):
        yield None
        return
    due_seconds, width = _FIRST_DRAWN_SECONDS, 0

    def draw(state: Progress) -> None:
        nonlocal due_seconds, width
        if state.elapsed_seconds >= due_seconds:
            due_seconds, width = state.elapsed_seconds + _REDRAW_SECONDS, max(width, len(str(state)))
            print(
                f"\r{state!s:{width}}", end="\r" if sys.stderr.isatty() else "", file=sys.stderr, flush=True
            )

    try:
        yield draw
    finally:
        if width:
            print(f"\r{'':{width}}", end="\r", file=sys.stderr, flush=True)
