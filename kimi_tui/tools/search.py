"""Web search, where the client fetches the results."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from kimi_tui.tools.tool import Result, Tool

SEARCH_NAMES = ("web_search", "$web_search")
_SCHEMA = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "What to search for"}},
    "required": ["query"],
}

Search = Callable[[str, int], Awaitable[list[dict[str, Any]]]]


def search_tool(search: Search) -> Tool:
    async def run(arguments: dict[str, Any]) -> Result:
        results = await search(arguments["query"], 8)
        fields = ("title", "url", "snippet", "date")
        kept = [{key: result[key] for key in fields if result.get(key)} for result in results]
        return Result(json.dumps({"search_results": kept}, ensure_ascii=False))

    description = "Search the web. Returns titles, addresses and snippets to cite."
    return Tool(SEARCH_NAMES[0], description, _SCHEMA, _SCHEMA, run, "web search", trusted=True)


def sources(result: str) -> list[tuple[str, str]]:
    """The titles and addresses in a search's stored result."""
    try:
        found = json.loads(result)["search_results"]
        return [(str(page.get("title", "")), str(page["url"])) for page in found if "url" in page]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return []
