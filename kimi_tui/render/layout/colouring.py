"""Loading lexers in a thread, so that the first code in a language does not hold up the screen.

Importing a lexer and compiling its patterns takes tens of milliseconds. Meanwhile the code is shown
without colours.
"""

from collections.abc import Collection

from kimi_tui.core.threads import in_thread
from kimi_tui.render.model import Block

_loaded = {""}


def lacks_lexer(block: Block) -> bool:
    return block.kind == "code" and bool(block.text) and block.info not in _loaded


async def load(languages: Collection[str]) -> None:
    def load_each() -> None:
        from kimi_tui.render.layout.code import lexer_for

        for language in languages:
            lexer_for(language)

    await in_thread(load_each)
    _loaded.update(languages)
