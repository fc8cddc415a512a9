"""Tool names and schemas, brought into the form that the service accepts."""

import hashlib
import re
from collections.abc import Collection
from typing import Any

from kimi_tui.core.schema import follow_ref, schema_fault

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_MAX_PARTS = 5000


def wire_name(wanted: str, taken: Collection[str]) -> str:
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", wanted)
    name = name if re.match(r"[a-zA-Z_]", name) else "_" + name
    if len(name) > 128 or name in taken:
        return f"{name[:119]}_{hashlib.sha256(wanted.encode()).hexdigest()[:8]}"
    return name


def wire_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """A schema that is no stricter than the original. Raises ValueError if there is none.

    Arguments are checked against the original, so a constraint dropped here still holds.
    """
    if fault := schema_fault(schema):
        raise ValueError(f"its schema is not valid: {fault}")
    converter = _Converter(schema)
    try:
        result = converter.convert(converter.inlined(schema))
    except RecursionError:
        raise ValueError("its schema refers to itself without end") from None
    if result.get("type", "object") != "object" or "anyOf" in result:
        raise ValueError("its arguments are not one object")
    definitions = {"$defs": converter.definitions} if converter.definitions else {}
    return {"type": "object", "properties": {}} | result | definitions


def wire_format(response_format: dict[str, Any]) -> dict[str, Any]:
    """A `response_format` with its schema, if it has one, in Kimi's dialect. Never raises."""
    wrapper = response_format.get("json_schema")
    if not isinstance(wrapper, dict) or not isinstance(wrapper.get("schema"), dict):
        return response_format
    converter = _Converter(wrapper["schema"])
    try:
        schema = converter.convert(converter.inlined(wrapper["schema"]))
    except (ValueError, RecursionError):
        return response_format
    definitions = {"$defs": converter.definitions} if converter.definitions else {}
    return response_format | {"json_schema": wrapper | {"schema": schema | definitions}}


class _Converter:
    def __init__(self, root: dict[str, Any]) -> None:
        self.definitions: dict[str, Any] = {}
        self._root = root
        self._names: dict[str, str] = {}
        self._parts = 0

    def inlined(self, schema: Any) -> dict[str, Any]:
        """The schema with its own `$ref` and `allOf` merged into it."""
        self._parts += 1
        if self._parts > _MAX_PARTS:
            raise ValueError("its schema is too large")
        if not isinstance(schema, dict):
            return {}
        merged = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        parts = [follow_ref(self._root, schema["$ref"])] if "$ref" in schema else []
        for part in map(self.inlined, parts + schema.get("allOf", [])):
            properties = part.get("properties", {}) | merged.get("properties", {})
            required = list(dict.fromkeys(_required(part) + _required(merged)))
            merged = part | merged | {"required": required}
            merged |= {"properties": properties} if properties else {}
        return merged

    def convert(self, schema: Any) -> dict[str, Any]:
        if isinstance(schema, dict) and "$ref" in schema:
            return self._reference(schema["$ref"])
        schema = self.inlined(schema)
        result = {"description": schema["description"]} if "description" in schema else {}
        kind = schema.get("type")
        if "properties" in schema and kind in (None, "object"):
            kind = "object"  # alternatives beside properties only refine them
        elif options := schema.get("anyOf") or schema.get("oneOf"):
            shared = {"type": kind} if kind else {}
            return result | {"anyOf": [self.convert(shared | _table(o)) for o in options]}
        if isinstance(kind, list):
            bare = {key: value for key, value in schema.items() if key != "description"}
            return result | {"anyOf": [self.convert(bare | {"type": one}) for one in kind]}
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        if values and kind != "null":
            result["enum"] = values
            kinds = {_JSON_TYPES.get(type(value)) for value in values}
            kind = kind or (kinds.pop() if len(kinds) == 1 else None)
        if kind:
            result["type"] = kind
        if kind == "object":
            properties = schema.get("properties", {})
            result["properties"] = {name: self.convert(p) for name, p in properties.items()}
            if required := [name for name in _required(schema) if name in properties]:
                result["required"] = required
        elif kind == "array":
            result["items"] = self.convert(schema.get("items"))
        return result

    def _reference(self, ref: str) -> dict[str, Any]:
        if ref not in self._names:
            name = self._names[ref] = wire_name(ref.rpartition("/")[2], self._names.values())
            self.definitions[name] = self.convert(self.inlined(follow_ref(self._root, ref)))
        return {"$ref": f"#/$defs/{self._names[ref]}"}


def _table(schema: Any) -> dict[str, Any]:
    return schema if isinstance(schema, dict) else {}


def _required(schema: dict[str, Any]) -> list[str]:
    required = schema.get("required")
    return required if isinstance(required, list) else []
