"""Turning the role names on spans into a theme's Rich styles."""

from collections.abc import Iterable

from rich.color import blend_rgb, parse_rgb_hex
from rich.segment import Segment
from rich.style import Style

from kimi_tui.config.themes import Theme
from kimi_tui.render.model import Span

_ATTRIBUTES = ("bold", "italic", "strike", "underline", "reverse")
_TINT = 0.16


def _tinted(background: str, colour: str) -> Style:
    """A background with a little of a colour in it. A terminal's own colours cannot be mixed."""
    if not (background.startswith("#") and colour.startswith("#")):
        return Style(bgcolor=background)
    mixed = blend_rgb(parse_rgb_hex(background[1:]), parse_rgb_hex(colour[1:]), _TINT)
    return Style(bgcolor=mixed.hex)


class Palette:
    """A theme's styles, by role.

    With `page`, text is drawn on the theme's own background. Without `colour`, every colour is the
    terminal's default.
    """

    def __init__(self, theme: Theme, *, page: bool = True, colour: bool = True) -> None:
        colours = theme.colors | theme.code
        if not colour:
            colours = dict.fromkeys(colours, "default")
        roles = {name: Style(color=value) for name, value in colours.items()}
        roles |= {name: Style.parse(name) for name in _ATTRIBUTES}
        plain = colours["selection"] == "default"
        roles |= {
            "surface": Style(bgcolor=colours["surface"]),
            "selection": Style(reverse=True) if plain else Style(bgcolor=colours["selection"]),
            "link": roles["accent"] + roles["underline"],
            "code": roles["type"],
            "maths": roles["number"] + roles["italic"],
            "formula": roles["number"],
            "key": Style(reverse=True) if plain else Style(bgcolor=colours["surface"], bold=True),
            "added": _tinted(colours["surface"], colours["success"]),
            "removed": _tinted(colours["surface"], colours["error"]),
            "match": roles["warning"] + roles["underline"] + roles["bold"],
            "current": roles["warning"] + roles["reverse"] + roles["bold"],
        }
        if colours["muted"] == "default":
            roles["muted"] = Style(dim=True)
        self._roles = roles
        base = Style(color=colours["text"], bgcolor=colours["background"]) if page else Style()
        self._styles = {"": base}

    def style(self, roles: str) -> Style:
        """The style for space-separated role names. Later roles override earlier ones."""
        if roles not in self._styles:
            parts = (self._roles[role] for role in roles.split())
            self._styles[roles] = sum(parts, self._styles[""])
        return self._styles[roles]

    def segments(self, spans: Iterable[Span], base: str = "") -> list[Segment]:
        return [
            Segment(span.text, self.style(f"{base} {span.style}" if base else span.style))
            for span in spans
            if span.text
        ]
