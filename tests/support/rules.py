"""What the services refuse, written apart from the client so that it can judge the client."""

import json
import re

NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,127}")
FIELDS = {
    *("model", "messages", "stream", "stream_options", "reasoning_effort", "tools", "tool_choice"),
    *("max_completion_tokens", "max_tokens", "response_format", "prompt_cache_options"),
    "prompt_cache_key",
}
KIMI = ("evolink", "moonshot")
NOTES = {"description", "title"}
KEYWORDS = {
    "object": {"properties", "required", "additionalProperties"},
    "array": {"items", "minItems", "maxItems"},
    "string": {"enum", "minLength", "maxLength", "pattern"},
    "integer": {"enum", "minimum", "maximum"},
    "number": {"enum", "minimum", "maximum"},
    "boolean": {"enum"},
    "null": {"enum"},
}
VALUES = {"string": [str], "integer": [int], "number": [int, float], "boolean": [bool]}
RESERVED = {"", "$defs", "$ref", "anyOf", "required", "additionalProperties"}


def check_request(body, flavour, extra_fields=()):
    """Raises AssertionError with the reason for a 400."""
    unknown = set(body) - FIELDS - set(extra_fields)
    assert not unknown, f"unknown fields {unknown}"
    assert not {"max_tokens", "max_completion_tokens"} <= set(body), "two output limits"
    assert body["stream"] or "stream_options" not in body, "stream_options without stream"
    if flavour in KIMI:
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
    check_history(body["messages"], flavour)
    check_partial(body, flavour)


def check_partial(body, flavour):
    *earlier, last = body["messages"]
    assert not any("partial" in message for message in earlier), "partial before the end"
    if "partial" in last:
        assert flavour == "moonshot", "partial mode"
        assert last["role"] == "assistant" and last["content"], "an empty prefix"
        assert body.get("response_format") != {"type": "json_object"}, "partial with json_object"


def check_tools(tools, flavour):
    assert len(tools) <= 128, "too many tools"
    functions = [tool["function"] for tool in tools if tool["type"] == "function"]
    assert flavour == "evolink" or len(functions) == len(tools), "built-in search"
    assert len({function["name"] for function in functions}) == len(functions), "repeated name"
    for function in functions:
        assert NAME.fullmatch(function["name"]), "bad tool name"
        assert function["parameters"]["type"] == "object", "parameters are not an object"
        if flavour in KIMI:
            check_schema(function["parameters"], function["parameters"])


def check_schema(schema, root):
    """Kimi's dialect of JSON Schema."""
    assert isinstance(schema, dict), "a schema that is no object"
    used = set(schema) - ({"$defs", "$id"} if schema is root else set())
    if "$ref" in schema:
        assert used == {"$ref"}, "siblings of $ref"
        known = {"#", *(f"#/$defs/{name}" for name in root.get("$defs", ()))}
        assert schema["$ref"] in known, "dangling $ref"
    elif "anyOf" in schema:
        assert schema["anyOf"], "an empty anyOf"
        assert used - NOTES == {"anyOf"}, f"{used - NOTES} beside anyOf"
        assert not any(used & NOTES & set(one) for one in schema["anyOf"]), "in anyOf and beside it"
    else:
        check_keywords(schema, used - NOTES)
    properties = schema.get("properties", {})
    assert not RESERVED & set(properties), "a reserved property name"
    assert set(schema.get("required", ())) <= set(properties), "required names no property"
    parts = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    if "items" in schema:
        parts.append(schema["items"])
    if not isinstance(schema.get("additionalProperties", True), bool):
        parts.append(schema["additionalProperties"])
    for part in parts:
        check_schema(part, root)


def check_keywords(schema, used):
    kind = schema.get("type", [])
    kinds = kind if isinstance(kind, list) else [kind]
    if not kinds:
        allowed = {"default", *set().union(*KEYWORDS.values())} - {"enum", "required"}
    elif len(kinds) == 1:
        allowed = {"type", "default", *KEYWORDS[kinds[0]]}
    elif "enum" in schema:
        assert sorted(kinds) in (["null", "string"], ["boolean", "null"]) or (
            len(kinds) == 2 and "null" in kinds and None not in schema["enum"]
        ), "an enum of several types"
        allowed = {"type", "default", "enum"}
    else:
        allowed = {"type"}
    assert used <= allowed, f"keywords {used - allowed}"
    if "enum" in schema:
        fitting = [python for one in kinds for python in VALUES.get(one, [type(None)])]
        assert schema["enum"], "an empty enum"
        assert all(type(value) in fitting for value in schema["enum"]), "an enum against its type"


def check_history(messages, flavour="evolink"):
    assert messages, "no messages"
    json.dumps(messages, ensure_ascii=False).encode()
    waiting, seen = [], set()
    for message in messages:
        role, content = message["role"], message.get("content")
        parts = content if isinstance(content, list) else [{"text": content or ""}]
        assert not any("\0" in part.get("text", "") for part in parts), "a NUL"
        assert flavour not in KIMI or "reasoning" not in message, "another server's field"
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
            has_reasoning = isinstance(message.get("reasoning_content"), str)
            assert has_reasoning or flavour not in KIMI, "calls without reasoning"
            assert call["type"] == "function" and call["function"]["name"], "a malformed call"
            assert call["id"] and call["id"] not in seen, "a repeated call id"
            json.loads(call["function"]["arguments"])
            seen.add(call["id"])
            waiting.append(call["id"])
    assert not waiting, "a call without its result"
