"""Diagrams, drawn on a thread and remembered. Until one is ready, its source is shown."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from kimi_tui.render.wrap import width_of

Picture = tuple[str, ...]
_REMEMBERED = 256

_drawings: dict[tuple[str, int], Future[Picture | None]] = {}
_listeners: list[Callable[[], object]] = []


def on_ready(callback: Callable[[], object]) -> Callable[[], None]:
    """Call this on the event loop whenever a drawing ends. What is returned stops the calls."""
    _listeners.append(callback)
    return lambda: _listeners.remove(callback)


def ready(source: str, width: int) -> Picture | None:
    """The drawing for this width or, while there is none, one for another width that fits."""
    drawing = _drawings.get((source, width))
    if drawing and drawing.done():
        return drawing.result()
    for (other, _), drawing in reversed(_drawings.items()):
        picture = drawing.result() if other == source and drawing.done() else None
        if picture and max(map(width_of, picture)) <= width:
            return picture
    return None


def start(source: str, width: int) -> Future[Picture | None]:
    """Have a diagram drawn, unless it is or is about to be. The result is None if it cannot be."""
    if (source, width) not in _drawings:
        # Resizing a window asks for many widths, and only the last is wanted.
        for key in [key for key in _drawings if key[0] == source]:
            if _drawings[key].cancel():
                del _drawings[key]
        if len(_drawings) >= _REMEMBERED:
            del _drawings[next(iter(_drawings))]
        drawing = _drawings[source, width] = _worker().submit(_draw, source, width)
        with suppress(RuntimeError):  # with no event loop there is nobody to tell
            asyncio.wrap_future(drawing, loop=asyncio.get_running_loop()).add_done_callback(_tell)
    return _drawings[source, width]


@cache
def _worker() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, thread_name_prefix="diagrams")


def _draw(source: str, width: int) -> Picture | None:
    from kimi_tui.render.diagrams.drawing import draw

    return draw(source, width)


def _tell(_: object) -> None:
    for listener in _listeners.copy():
        listener()
