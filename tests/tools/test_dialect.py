import json

import pytest

from kimi_tui.schemas.dialect import wire_format, wire_name, wire_schema
from kimi_tui.schemas.validation import reply_fault, schema_fault, schema_format, value_fault
from kimi_tui.tools.tool import Tool
from tests.support.rules import check_schema

TREE = {"properties": {"kids": {"type": "array", "items": {"$ref": "#/definitions/tree"}}}}
CLOSED = {"additionalProperties": False}
TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def holding(part, **more):
    return {"type": "object", "properties": {"p": part}, "required": ["p"], **more}


def offered(schema):
    before = json.dumps(schema)
    converted = wire_schema(schema)
    check_schema(converted, converted)
    assert json.dumps(schema) == before
    assert wire_schema(converted) == converted
    return converted


@pytest.mark.parametrize(
    "part",
    [
        {"type": ["string", "null"], "enum": ["c", None]},
        {"default": 5, "type": "integer", "minimum": 1, "maximum": 9, "title": "N"},
        {"type": "string", "minLength": 1, "pattern": r"^\p{L}+$"},
        {"type": ["string", "integer"], "description": "either"},
        {"type": "array", "items": {"$ref": "#/$defs/text"}, "maxItems": 3},
        {"type": "object", "additionalProperties": WHOLE},
        {"anyOf": [{"$ref": "#"}, {"type": "null"}], "description": "下一个"},
        {},
    ],
)
def test_what_the_dialect_accepts_is_sent_byte_for_byte(part):
    schema = {"$defs": {"text": TEXT}} | holding(part, additionalProperties=False)
    assert json.dumps(offered(schema)) == json.dumps(schema)


@pytest.mark.parametrize(
    ("part", "values", "told"),
    [
        ({"type": ["integer", "null"], "enum": [1, None]}, [1, None], '"enum": [1]'),
        ({"enum": ["a", 1, 2.5, True, [1]]}, ["a", 1, 2.5, True, [1]], "[1]"),
        ({"type": "string", "enum": ["a", None]}, ["a"], '"enum": ["a"]'),
        ({"type": ["number", "null"], "allOf": [{"type": ["integer", "null"]}]}, [1], "integer"),
        ({"const": "a"}, ["a"], '"enum": ["a"]'),
        ({"type": ["integer", "null"], "minimum": 3, "default": 4}, [3, None], "default: 4"),
        ({"type": "number", "exclusiveMinimum": 0}, [0.1], "exclusiveMinimum: 0"),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, [0.1], '"minimum": 0'),
        ({"type": "integer", "minimum": 0.5}, [1], "minimum: 0.5"),
        ({"anyOf": [TEXT, {"type": "null"}], "default": None}, [None], "default: null"),
        ({"type": "string", "anyOf": [{"const": "a"}, {"format": "date"}]}, ["a", "b"], "date"),
        ({"oneOf": [TEXT | {"description": "x"}], "description": "y"}, ["a"], "y Option 1: x"),
        ({"type": ["array", "null"], "items": {"oneOf": [WHOLE, True]}}, [None, ["a"]], "anyOf"),
        ({"$ref": "#/definitions/tree", "description": "a tree"}, [{"kids": [{}]}], "a tree"),
        ({"allOf": [{"$ref": "#/definitions/tree"}, {"required": ["x"]}]}, [{"x": 1}], "required"),
        ({"allOf": [{"pattern": "a"}, {"pattern": "b"}]}, ["ab"], "and:"),
        ({"type": "array", "items": [TEXT, WHOLE]}, [["a", 1, None]], "prefixItems"),
        ({"type": "array", "prefixItems": [TEXT, WHOLE], "items": False}, [["a", 1]], "maxItems"),
        ({"properties": {"required": TEXT}} | CLOSED, [{"required": ""}], "more"),
        ({"patternProperties": {r"\p{L}": TEXT}} | CLOSED, [{"é": ""}], "p{L}"),
        ({"type": "integer", "enum": list(range(1001))}, [1000], "enum: [0"),
    ],
)
def test_the_rest_is_rewritten_no_stricter_and_with_nothing_untold(part, values, told):
    schema = holding(part, definitions={"tree": TREE})
    converted = offered(schema)
    assert converted["required"] == ["p"]
    assert told in json.dumps(converted["properties"]["p"])
    for value in values:
        assert value_fault({"p": value}, schema) == value_fault({"p": value}, converted) == ""


def test_a_required_name_with_no_property_is_told():
    converted = offered({"properties": {"p": TEXT}, "required": ["p", "gone"]})
    assert (converted["required"], converted["description"]) == (["p"], '(also required: ["gone"])')


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
def test_alternatives_at_the_root_become_one_object(keyword):
    by_id = {"properties": {"by": {"const": "id"}, "id": WHOLE}, "required": ["by", "id"]}
    by_name = {"properties": {"by": {"const": "name"}, "name": TEXT}, "required": ["by"]}
    schema = {keyword: [{"$ref": "#/$defs/a"}, by_name], "$defs": {"a": by_id}}
    converted = offered(schema)
    assert (list(converted["properties"]), converted["required"]) == (["by", "id", "name"], ["by"])
    assert '"required": ["by", "id"]' in converted["description"]
    assert not value_fault({"by": "name"}, converted)
    assert value_fault({"by": "id"}, schema)


def test_a_schema_that_contains_itself_through_all_of():
    child = {"allOf": [{"$ref": "#/$defs/node"}, {"properties": {"depth": WHOLE}}]}
    node = {"type": "object", "properties": {"child": child}}
    converted = offered(holding(child, **{"$defs": {"node": node}}))
    assert "depth" in value_fault({"p": {"child": {"child": {"depth": "x"}}}}, converted)


def test_what_the_validator_takes_for_endless_is_not_required():
    converted = offered(holding({"$ref": "#"}))
    assert ("required" in converted, converted["description"]) == (False, '(required: ["p"])')


def test_a_schema_past_the_limits_is_offered_in_outline():
    deep = TEXT
    for _ in range(32):
        deep = holding(deep)
    wordy = holding({"type": "string", "description": "字" * 50_000})
    assert 1 < json.dumps(offered(deep)).count("properties") <= 30
    assert 100 < len(offered(wordy)["properties"]["p"]["description"]) < 3000


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\p{L}+$", "名字é", "a1"),
        (r"^(?<year>\d{4})$", "2026", "26"),
        (r"^\u{1F600}[^]$", "😀\n", "ab"),
    ],
)
def test_patterns_are_javascripts(tmp_path, pattern, good, bad):
    draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
    schema = draft | {"properties": {"p": {"pattern": pattern}, "next": {"$ref": "#"}}}
    (tmp_path / "s.json").write_text(json.dumps(schema))
    wanted = schema_format(tmp_path / "s.json")
    assert reply_fault(json.dumps({"next": {"p": good}}), wanted) == ""
    assert "$.next.p" in reply_fault(json.dumps({"next": {"p": bad}}), wanted)


def test_a_pattern_that_cannot_be_read_is_left_to_the_tool():
    schema = holding({"type": "string", "pattern": "(unclosed"})
    assert (offered(schema), value_fault({"p": "x"}, schema)) == (schema, "")


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "array", "items": [TEXT, WHOLE, {"$ref": "#/items/0"}]}, '["a", 1]', "[1]"),
        ({"anyOf": [holding(TEXT), holding(WHOLE)], "type": "object"}, '{"p": 1}', "{}"),
    ],
)
def test_a_response_schema_is_rewritten_and_still_enforced(tmp_path, schema, good, bad):
    (tmp_path / "s.json").write_text(json.dumps(schema))
    wanted = schema_format(tmp_path / "s.json")
    sent = wire_format(wanted)["json_schema"]
    check_schema(sent["schema"], sent["schema"])
    assert (sent["name"], reply_fault(good, wanted)) == ("s", "")
    assert reply_fault(bad, wanted)


@pytest.mark.parametrize("schema", [None, {"properties": 3}, {"$ref": "x"}, {"type": "x"}])
def test_a_broken_response_format_is_left_for_the_service_to_judge(schema):
    wanted = {"type": "json_schema", "json_schema": {"schema": schema}}
    assert wire_format(wanted) == wanted


OUTSIDE = {"$ref": "other.json"}
DANGLING = '$ref "other.json" does not point inside the schema'


@pytest.mark.parametrize(
    "data",
    [{"const": OUTSIDE}, {"enum": [OUTSIDE]}, {"default": OUTSIDE}, {"examples": [OUTSIDE]}],
)
def test_a_ref_in_a_schemas_data_is_only_a_key(data):
    schema = holding({"type": "object"} | data)
    assert (schema_fault(schema), value_fault({"p": OUTSIDE}, schema)) == ("", "")


@pytest.mark.parametrize("name", ["default", "examples"])
@pytest.mark.parametrize("keyword", ["properties", "$defs", "dependencies"])
def test_a_ref_is_checked_under_a_name_that_is_also_a_keyword(keyword, name):
    assert schema_fault({keyword: {name: OUTSIDE}}) == DANGLING


def test_data_that_a_ref_points_to_is_checked_as_a_schema():
    schema = {"$ref": "#/default", "default": OUTSIDE}
    assert value_fault({}, schema) == f"the schema cannot be used: {DANGLING}"


def test_other_servers_get_the_schema_as_written():
    schema = holding({"type": "string", "format": "uri"})
    tool = Tool("t", "", schema, wire_schema(schema), None, "")
    assert tool.wire(strict=False)["function"]["parameters"] == schema
    assert tool.wire()["function"]["parameters"] != schema


def test_names_are_made_valid_and_unique():
    assert wire_name("9 lives/é", ()) == "_9_lives__"
    assert wire_name("a.b", {"a_b"}) not in ("a_b", wire_name("a/b", {"a_b"}))
    assert len(wire_name("x" * 300, ())) == 128
