"""The full-screen chat: the only package that imports Textual."""

import os

# Textual paints on a clock that runs only while something has changed. At its default of 60 a
# second, a key pressed during a reply waits up to 17 ms for it.
os.environ.setdefault("TEXTUAL_FPS", "240")
