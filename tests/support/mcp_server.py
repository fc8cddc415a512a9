"""An MCP server built on the SDK: over stdio, or over HTTP on the socket that it inherits."""

import os
import socket
import sys

import anyio
from mcp import stdio_server, types
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

AWKWARD = {
    "type": "object",
    "title": "Add",
    "properties": {"a": {"type": ["integer", "null"]}, "b": {"$ref": "#/$defs/N", "title": "b"}},
    "required": ["a", "b"],
    "$defs": {"N": {"type": "integer", "minimum": 0}},
}
TOOLS = [
    types.Tool(name="math.add", description="Add.", input_schema=AWKWARD),
    types.Tool(name="key", input_schema={"type": "object"}),
    types.Tool(name="hang", input_schema={"type": "object"}),
    types.Tool(name="die", input_schema={"type": "object"}),
    types.Tool(name="remote", input_schema={"type": "object", "$ref": "other.json"}),
]


async def list_tools(_, params):
    start = int(params.cursor) if params and params.cursor else 0
    more = str(start + 2) if start + 2 < len(TOOLS) else None
    return types.ListToolsResult(tools=TOOLS[start : start + 2], next_cursor=more)


async def call_tool(_, params):
    if params.name == "die":
        os._exit(1)
    if params.name == "grow":
        TOOLS.append(types.Tool(name="grown", input_schema={"type": "object"}))
        await changes.publish(ToolsListChanged())
    if params.name == "hang":
        await anyio.sleep_forever()
    text = sum(params.arguments.values()) if params.arguments else os.getenv("EVOLINK_API_KEY")
    return types.CallToolResult(content=[types.TextContent(type="text", text=str(text))])


changes = InMemorySubscriptionBus()
server = Server(
    "test",
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_subscriptions_listen=ListenHandler(changes),
)


async def over_stdio():
    print("noise on stderr", file=sys.stderr)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], flush=True)
        uvicorn.Server(config).run([listener])
    else:
        anyio.run(over_stdio)
