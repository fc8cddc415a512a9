"""Which keywords and values the dialect accepts, and how the rest are written into descriptions."""

import json
from collections.abc import Collection
from typing import Any

Schema = dict[str, Any]

NOTES = ("description", "title")
BY_TYPE = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "minItems", "maxItems"),
    "string": ("enum", "minLength", "maxLength", "pattern"),
    "integer": ("enum", "minimum", "maximum"),
    "number": ("enum", "minimum", "maximum"),
    "boolean": ("enum",),
    "null": ("enum",),
}
TYPED = {keyword for keywords in BY_TYPE.values() for keyword in keywords}
CONSTRAINTS = TYPED - {"enum"}  # those that may stand with no type
# These are dropped without a note, since they tell the model nothing. Definitions are added back
# under the root's `$defs`.
SILENT = ("$schema", "$id", "$anchor", "$comment", "$defs", "definitions")
# These say something of a value without constraining it.
REMARKS = (*NOTES, "default", "examples", "example", "deprecated", "readOnly", "writeOnly")
RANGES = (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems"))
MAX_ENUM = 1000
MAX_OPTIONS = 500

_RESERVED_NAMES = ("", "$defs", "$ref", "anyOf", "required", "additionalProperties")
_TYPE_NAMES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def pick(schema: Schema, keys: Collection[str]) -> Schema:
    return {key: value for key, value in schema.items() if key in keys}


def without(schema: Schema, *keys: str) -> Schema:
    return {key: value for key, value in schema.items() if key not in keys}


def types_of(schema: Schema) -> list[str]:
    """The types that a schema states, or else those of its enum's values."""
    stated = schema.get("type")
    if stated:
        return list(dict.fromkeys(stated)) if isinstance(stated, list) else [stated]
    found = list(dict.fromkeys(_TYPE_NAMES[type(value)] for value in schema.get("enum", ())))
    return [kind for kind in found if kind != "integer" or "number" not in found]


def fits(value: Any, kind: str) -> bool:
    actual = _TYPE_NAMES[type(value)]
    if kind == "number":
        return actual in ("integer", "number")
    if kind == "integer" and actual == "number":
        return bool(value.is_integer())
    return actual == kind


def is_nullable_enum(schema: Schema, kinds: list[str]) -> bool:
    """Whether the schema is an enum of one type plus null, the only two-type enum allowed."""
    values = schema.get("enum", ())
    if len(kinds) != 2 or "null" not in kinds or pick(schema, CONSTRAINTS):
        return False
    if {"object", "array"} & set(kinds) or len(values) > MAX_ENUM:
        return False
    if {"integer", "number"} & set(kinds) and None in values:
        return False
    return any(fits(value, kind) for value in values for kind in kinds)


def is_plain_name(name: str, *, in_definition: bool) -> bool:
    """Whether a property may have this name.

    The service's validator reads braces and slashes as parts of a path.
    """
    if name in _RESERVED_NAMES or ("{" in name and "}" in name):
        return False
    return not (in_definition and "/" in name)


def is_plain_value(value: Any, *, in_definition: bool) -> bool:
    """Whether a default may stay. The service's validator reads its keys as a schema's keys."""
    if isinstance(value, list):
        return all(is_plain_value(item, in_definition=in_definition) for item in value)
    return not isinstance(value, dict) or all(
        is_plain_name(key, in_definition=in_definition)
        and is_plain_value(item, in_definition=in_definition)
        for key, item in value.items()
    )


def refused_bounds(schema: Schema, kind: str) -> list[str]:
    refused: list[str] = []
    for low, high in RANGES:
        bounds = pick(schema, (low, high))
        numbers = "number" if kind == "number" else "integer"
        refused += [key for key, value in bounds.items() if not fits(value, numbers)]
        if len(bounds) == 2 and bounds[low] > bounds[high]:
            refused += bounds
    return refused


def described(schema: Schema, moved: Schema) -> Schema:
    """The schema, with the keywords that it cannot hold named at the end of its description."""
    if not moved:
        return schema
    facts = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in moved.items())
    return noted(schema, f"({'; '.join(facts)})")


def noted(schema: Schema, note: str) -> Schema:
    return schema | {"description": f"{schema.get('description', '')} {note}".strip()}
