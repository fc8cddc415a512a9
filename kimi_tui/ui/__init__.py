"""The full-screen chat: the only package that imports Textual."""

import os

# Textual paints on a timer that runs only while something has changed. At its default of 60 frames
# a second, a key pressed during a reply would wait up to 17 ms to be shown.
os.environ.setdefault("TEXTUAL_FPS", "240")
