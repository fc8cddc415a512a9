"""Server-sent events, read from text in bulk: a long reply has more than 100,000 of them."""

from kimi_tui.api import faults
from kimi_tui.api.assembler import Assembler

# `error` is no field of the standard, but llama.cpp has used it.
_LINE_STARTS = (":", "data:", "event:", "id:", "retry:", "error: {")


def starts_stream(start: str) -> bool | None:
    """Whether a body that starts so is a stream. None if it is too early to tell."""
    if start.startswith(_LINE_STARTS):
        return True
    return None if any(line.startswith(start) for line in _LINE_STARTS) else False


class EventReader:
    """Feeds each event to the reply. `unfinished` counts the characters of the event under way."""

    def __init__(self, reply: Assembler) -> None:
        self.done = False
        self.unfinished = 0
        self._reply = reply
        self._open_line: list[str] = []
        self._data: list[str] = []
        self._is_error = False

    def read(self, text: str) -> None:
        """The text's lines end with a newline alone."""
        self.unfinished += len(text)
        self._open_line.append(text)
        if "\n" not in text:
            return
        lines = "".join(self._open_line).split("\n")
        self._open_line = [lines.pop()]
        data = self._data
        for line in lines:
            if not line:
                self._end_event()
                if self.done:
                    return
            elif line.startswith("data:"):
                data.append(line[5:])
            elif line.startswith("event:"):
                self._is_error = line[6:].strip() == "error"
            elif line.startswith("error:"):
                raise faults.from_body(200, line[6:])

    def end(self) -> None:
        """The last event may lack its blank line."""
        self.read("\n\n")

    def _end_event(self) -> None:
        data = "\n".join(self._data).strip()
        self._data.clear()
        self.unfinished = 0
        if self._is_error:
            raise faults.from_body(200, data)
        if data == "[DONE]":
            self.done = True
            self._reply.finish()
        elif data:
            self._reply.feed(data)
