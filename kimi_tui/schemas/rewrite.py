"""Rewriting a schema in the dialect, only where it would be refused, and never more strictly.

A keyword that has to be removed is written into the description, because the model's output is
still checked against it.
"""

import json
import re
from typing import Any

from kimi_tui.core.language import phrase
from kimi_tui.schemas import keywords
from kimi_tui.schemas.keywords import (
    BY_TYPE,
    CONSTRAINTS,
    NOTES,
    REMARKS,
    SILENT,
    TYPED,
    Schema,
    described,
    fits,
    noted,
    pick,
    types_of,
    without,
)
from kimi_tui.schemas.merge import any_object, both, required_of, sketch, table
from kimi_tui.schemas.validation import follow_ref

_MAX_PARTS = 50_000  # inlining can multiply a small schema without bound


def rewrite(schema: Schema, *, as_object: bool = False) -> Schema:
    """The schema in the dialect. Raises ValueError if it cannot be converted.

    `as_object` is for a tool's schema, whose root must be a single object.
    """
    rewriter = _Rewriter(schema)
    try:
        result = rewriter.convert(rewriter.one_object(schema) if as_object else schema)
        definitions = rewriter.definitions()
    except RecursionError:
        raise ValueError(phrase("its schema refers to itself without end")) from None
    result |= pick(schema, ("$id",))
    if definitions or "$defs" in schema:
        result["$defs"] = definitions
    return schema if result == schema else result  # the original keeps its author's key order


class _Rewriter:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._parts = 0
        self._in_definition = False
        self._inlining: list[Schema] = []
        self._targets: dict[str, Any] = {
            name: target
            for name, target in root.get("$defs", {}).items()
            if name and not re.search(r"[/{}]", name)
        }
        self._names = {f"#/$defs/{name}": name for name in self._targets}

    def definitions(self) -> Schema:
        self._in_definition = True
        done: Schema = {}
        while waiting := [name for name in self._targets if name not in done]:
            for name in waiting:
                done[name] = self.convert(self._targets[name])  # which may refer to more
        return done

    def one_object(self, schema: Schema) -> Schema:
        schema = self._joined(self._inlined(schema))
        if "object" not in (types_of(schema) or ["object"]) or pick(schema, ("anyOf", "oneOf")):
            raise ValueError(phrase("its arguments are not an object"))
        return schema | {"type": "object"}

    def convert(self, original: Any) -> Schema:
        schema = without(table(original), *SILENT)
        # A one-item allOf is the usual way to add notes to a $ref.
        if len(schema.get("allOf", ())) == 1 and "$ref" not in schema:
            schema = both(table(schema["allOf"][0]), without(schema, "allOf"))
        beside = without(schema, "$ref")
        if "$ref" in schema and not without(beside, *REMARKS):
            reference = self._reference(schema["$ref"])
            wrapped = pick(beside, NOTES) | {"anyOf": [reference]}
            return self._described(wrapped, without(beside, *NOTES)) if beside else reference
        if schema in self._inlining:  # it is recursive, so it must become a definition
            return self._definition(json.dumps(schema), "part", original)
        self._inlining.append(schema)
        result = self._convert_inlined(self._inlined(schema))
        self._inlining.pop()
        return result

    def _inlined(self, original: Any) -> Schema:
        """The schema with its own `$ref` and `allOf` merged into it."""
        self._parts += 1
        if self._parts > _MAX_PARTS:
            raise ValueError(phrase("its schema is too large"))
        schema = without(table(original), *SILENT)
        parts = [follow_ref(self._root, schema["$ref"])] if "$ref" in schema else []
        merged: Schema = {}
        for part in [*parts, *schema.get("allOf", ())]:
            merged = both(merged, self._inlined(part))
        return both(merged, without(schema, "$ref", "allOf"))

    def _reference(self, ref: str) -> Schema:
        if ref == "#":
            return {"$ref": ref}
        return self._definition(ref, ref.rpartition("/")[2], follow_ref(self._root, ref))

    def _definition(self, key: str, wanted_name: str, target: Any) -> Schema:
        if key not in self._names:
            name = re.sub(r"\W", "_", wanted_name)
            while not name or name in self._targets:
                name += "_"
            self._names[key], self._targets[name] = name, target
        return {"$ref": f"#/$defs/{self._names[key]}"}

    def _described(self, schema: Schema, moved: Schema) -> Schema:
        return described(schema, self._with_own_refs(moved))

    def _with_own_refs(self, value: Any) -> Any:
        """The value with each `$ref` pointing to a definition that the model can see."""
        if isinstance(value, list):
            return [self._with_own_refs(item) for item in value]
        if not isinstance(value, dict):
            return value
        result = {key: self._with_own_refs(item) for key, item in value.items()}
        ref = value.get("$ref")
        return result | self._reference(ref) if isinstance(ref, str) else result

    def _convert_inlined(self, schema: Schema) -> Schema:
        if "const" in schema:
            schema = without(schema, "const") | {"enum": [schema["const"]]}
        if "properties" in schema and types_of(schema) == ["object"]:
            schema = self._joined(schema)
        for keyword in ("anyOf", "oneOf"):
            if 0 < len(schema.get(keyword, ())) <= keywords.MAX_OPTIONS:
                return self._alternatives(without(schema, keyword), schema[keyword])
        kinds = types_of(schema)
        if len(kinds) > 1:
            return self._several_types(schema, kinds)
        if not kinds and required_of(schema) and "properties" in schema:
            kinds = ["object"]
        return self._one_type(schema, kinds[0] if kinds else "")

    def _joined(self, schema: Schema) -> Schema:
        """An object schema with its alternatives' properties merged in, and the choice in prose."""
        for keyword in ("anyOf", "oneOf"):
            if keyword not in schema:
                continue
            options = [self._joined(self._inlined(option)) for option in schema[keyword]]
            options = [one for one in options if "object" in (types_of(one) or ["object"])]
            if not options:
                continue
            joined = any_object(options)
            own = schema.get("properties", {})
            joined["properties"] = without(joined["properties"], *own)
            choice: Schema = {keyword: [sketch(option) for option in options]}
            schema = self._described(both(joined, without(schema, keyword)), choice)
        return schema

    def _alternatives(self, beside: Schema, options: list[Any]) -> Schema:
        """Build an `anyOf`. Only notes may be beside it, so constraints go into every option."""
        shared = pick(beside, ("type", *TYPED))
        if shared:
            options = [{"allOf": [shared, option]} for option in options]
        result = self._described(pick(beside, NOTES), without(beside, *NOTES, *shared))
        return _any_of(result, [self.convert(option) for option in options])

    def _several_types(self, schema: Schema, kinds: list[str]) -> Schema:
        values = schema.get("enum")
        if keywords.is_nullable_enum(schema, kinds):
            return self._one_type(schema | {"type": kinds}, "null")
        if not pick(schema, TYPED):
            kept = pick(schema, NOTES) | {"type": kinds}
            return self._described(kept, without(schema, *kept))
        if values:
            kinds = [kind for kind in kinds if any(fits(value, kind) for value in values)] or kinds
        options = [self._one_type(pick(schema, TYPED), kind) for kind in kinds]
        moved = without(schema, "type", *NOTES, *TYPED)
        return _any_of(self._described(pick(schema, NOTES), moved), options)

    def _one_type(self, schema: Schema, kind: str) -> Schema:
        """Convert a schema of one type. With no `kind`, the keywords of every type may stay."""
        allowed = BY_TYPE[kind] if kind else CONSTRAINTS
        result = pick(schema, ("type", "default", *NOTES, *allowed))
        moved = without(schema, *result, *CONSTRAINTS)  # constraints of other types have no effect
        if kind and "type" not in result:
            result = {"type": kind} | result
        if "enum" in result:
            kinds = types_of(result)
            values = [value for value in result["enum"] if any(fits(value, k) for k in kinds)]
            if 0 < len(values) <= keywords.MAX_ENUM:
                result["enum"] = values
            else:
                moved["enum"] = result.pop("enum")
        refused = keywords.refused_bounds(result, kind) if kind else []
        if not keywords.is_plain_value(result.get("default"), in_definition=self._in_definition):
            refused.append("default")
        moved |= pick(result, refused)
        result = without(result, *refused)
        if kind in ("object", ""):
            result = self._object(result, moved)
        if kind in ("array", ""):
            result = self._array(result, moved)
        return self._described(result, moved)

    def _object(self, schema: Schema, moved: Schema) -> Schema:
        """Convert an object's keywords. Those that must be removed are added to `moved`."""
        result, properties = dict(schema), schema.get("properties", {})
        kept = {
            name: self.convert(part)
            for name, part in properties.items()
            if keywords.is_plain_name(name, in_definition=self._in_definition)
        }
        if "properties" in schema:
            result["properties"] = kept
        if unlisted := without(properties, *kept):
            moved["more properties"] = unlisted
        if "required" in schema:
            result["required"] = [name for name in required_of(schema) if name in kept]
            if missing := [name for name in required_of(schema) if name not in kept]:
                moved["also required"] = missing
                result = result if result["required"] else without(result, "required")
        others = schema.get("additionalProperties", True)
        if others is not True and (unlisted or "patternProperties" in moved):
            # It would forbid the properties that only the description names.
            moved["any other properties"] = result.pop("additionalProperties")
        elif isinstance(others, dict):
            result["additionalProperties"] = self.convert(others)
        return result

    def _array(self, schema: Schema, moved: Schema) -> Schema:
        """Convert an array's items.

        A tuple becomes a list of any of its item types, and their order is added to `moved`.
        """
        rest = schema.get("items")
        if isinstance(rest, list):
            moved["prefixItems"], rest = rest, moved.pop("additionalItems", None)
        leading = moved.get("prefixItems")
        if not leading:
            bare = without(schema, "items")
            return bare if rest is None else schema | {"items": self.convert(rest)}
        if rest is False:
            schema = both(schema, {"maxItems": len(leading)})
            schema["maxItems"] = max(schema["maxItems"], schema.get("minItems", 0))
        if schema.get("maxItems", len(leading) + 1) > len(leading):
            if not isinstance(rest, dict):
                return without(schema, "items")  # anything may follow
            leading = [*leading, rest]
        distinct = [part for index, part in enumerate(leading) if part not in leading[:index]]
        items = distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
        return schema | {"items": self.convert(items)}


def _any_of(notes: Schema, options: list[Schema]) -> Schema:
    """Join options and their notes into an `anyOf`. No keyword may appear in both places."""
    if any("title" in option for option in options):
        notes = without(notes, "title")
    if "description" in notes:
        for number, option in enumerate(options, 1):
            if "description" in option:
                notes = noted(notes, f"Option {number}: {option['description']}")
        options = [without(option, "description") for option in options]
    return notes | {"anyOf": options}
