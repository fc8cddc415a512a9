"""What the services refuse, written apart from the client so that it can judge the client."""

import json
import re

NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,127}")
FIELDS = {
    *("model", "messages", "stream", "stream_options", "reasoning_effort", "tools", "tool_choice"),
    *("max_completion_tokens", "max_tokens", "response_format", "prompt_cache_options"),
    "prompt_cache_key",
}
DIALECT = {"type", "properties", "required", "items", "enum", "anyOf", "$ref", "$defs"}


def check_request(body, flavour):
    """Raises AssertionError with the reason for a 400."""
    assert set(body) <= FIELDS, f"unknown fields {set(body) - FIELDS}"
    assert not {"max_tokens", "max_completion_tokens"} <= set(body), "two output limits"
    assert body["stream"] or "stream_options" not in body, "stream_options without stream"
    assert body.get("reasoning_effort", "max") in ("low", "high", "max"), "bad effort"
    if flavour == "evolink":
        assert "prompt_cache_key" not in body, "prompt_cache_key"
        if body["model"] == "kimi-k3":
            assert body.get("reasoning_effort", "max") == "max", "kimi-k3 takes max only"
            assert "prompt_cache_options" not in body, "kimi-k3 takes no cache options"
    elif flavour == "moonshot":
        assert not isinstance(body.get("tool_choice"), dict), "named tool_choice"
    else:
        assert not {"prompt_cache_key", "prompt_cache_options"} & set(body), "cache fields"
    assert "tool_choice" not in body or body.get("tools"), "tool_choice without tools"
    check_tools(body.get("tools", []), flavour)
    check_history(body["messages"])


def check_tools(tools, flavour):
    assert len(tools) <= 128, "too many tools"
    functions = [tool["function"] for tool in tools if tool["type"] == "function"]
    assert flavour == "evolink" or len(functions) == len(tools), "built-in search"
    assert len({function["name"] for function in functions}) == len(functions), "repeated name"
    for function in functions:
        assert NAME.fullmatch(function["name"]), "bad tool name"
        assert function["parameters"]["type"] == "object", "parameters are not an object"
        check_schema(function["parameters"], function["parameters"])


def check_schema(schema, root):
    assert set(schema) <= DIALECT | {"description"}, f"keywords {set(schema) - DIALECT}"
    assert not {"type", "anyOf"} <= set(schema), "type beside anyOf"
    assert set(schema.get("required", ())) <= set(schema.get("properties", ())), "required"
    if "$ref" in schema:
        assert len(schema) == 1, "siblings of $ref"
        assert schema["$ref"].removeprefix("#/$defs/") in root["$defs"], "dangling $ref"
    parts = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for part in [*parts, *schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
        check_schema(part, root)


def check_history(messages):
    assert messages, "no messages"
    json.dumps(messages, ensure_ascii=False).encode()
    waiting, seen = [], set()
    for message in messages:
        role, content = message["role"], message.get("content")
        if role == "tool":
            assert waiting, "a tool message without its call"
            assert message["tool_call_id"] == waiting.pop(0), "a result out of order"
            assert content.strip(), "an empty tool result"
            continue
        assert not waiting, "a call without its result"
        assert role in ("system", "user", "assistant"), "unknown role"
        calls = message.get("tool_calls", [])
        if isinstance(content, list):
            assert all(part.get("text", "x").strip() for part in content), "an empty text part"
        elif "content" in message or not calls:
            assert content and content.strip(), "an empty message"
        for call in calls:
            assert isinstance(message.get("reasoning_content"), str), "calls without reasoning"
            assert call["type"] == "function" and call["function"]["name"], "a malformed call"
            assert call["id"] and call["id"] not in seen, "a repeated call id"
            json.loads(call["function"]["arguments"])
            seen.add(call["id"])
            waiting.append(call["id"])
    assert not waiting, "a call without its result"
