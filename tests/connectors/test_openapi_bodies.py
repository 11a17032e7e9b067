from email import message_from_bytes
from pathlib import Path
from urllib.parse import unquote

import pytest

from langchain_reach import Caller
from tests.support import openapi
from tests.support.openapi import INT, STR, body, document, fields, parameter, ref

api = openapi.api

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
BINARY = {"type": "string", "format": "binary"}


def posting(schema, *media, schemas=None, version="3.0.3", **keys):
    return document("POST /x", requestBody=body(schema, *media, **keys), schemas=schemas, version=version)


def parts(request):
    message = message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body)
    return [
        (
            p.get_param("name", header="content-disposition"),
            p.get_filename(),
            p["Content-Type"],
            p.get_payload(decode=True),
        )
        for p in message.get_payload()
    ]


def test_read_only_fields_are_neither_shown_nor_required(api):
    schemas = {"Id": {**STR, "readOnly": True}, "Base": fields("id", id=ref("Id"), secret={**STR, "writeOnly": True})}
    whole = {"allOf": [ref("Base"), fields("id", "name", name=STR, parent=ref("Base"))]}
    source = posting(whole, schemas=schemas)
    source["paths"]["/x"]["post"]["responses"] = {"201": {"content": {"application/json": {"schema": ref("Base")}}}}
    tool = api(source)
    assert set(tool.shown) == {"name", "parent", "secret"}
    assert tool.sent({"name": "a", "parent": {}}).json == {"name": "a", "parent": {}}
    assert list(tool.reach.specs()[0].output_schema["$defs"]["Base"]["properties"]) == ["id"]


def test_a_closed_class_that_extends_another_takes_the_fields_of_both(api):
    closed = {"additionalProperties": False}
    dog = {"allOf": [ref("Pet")], **fields(age=INT, mother=ref("Dog"), friend=ref("Pet")), **closed}
    tool = api(posting(ref("Dog"), schemas={"Pet": {**fields("name", name=STR), **closed}, "Dog": dog}))
    good = {"name": "a", "age": 1, "mother": {"name": "b", "age": 5}}
    assert tool.sent(good).json == good
    assert "colour" in tool.refused({**good, "colour": "red"})
    assert "age" in tool.refused({**good, "friend": {"name": "c", "age": 2}})
    assert "name" in tool.refused({**good, "mother": {"age": 5}})


def test_a_schema_that_holds_itself_has_a_bounded_view_and_is_checked_in_full(api):
    tool = api(posting(ref("Node"), schemas={"Node": fields("n", n=INT, next=ref("Node"))}))
    assert len(str(tool.shown)) < 1000
    good, bad = {"n": 1}, {"n": "many"}
    for _ in range(20):
        good, bad = {"n": 1, "next": good}, {"n": 1, "next": bad}
    assert tool.sent(good).json == good
    assert "integer" in tool.refused(bad)


@pytest.mark.parametrize(
    ("schema", "value"),
    [({"type": "array", "items": INT}, [1]), (STR, "a"), ({"type": "object"}, {"any": 1}), (None, {"any": 1})],
)
def test_a_body_without_fields_is_one_argument(api, schema, value):
    assert api(posting(schema)).sent({"body": value}).json == value


def test_an_optional_body_is_whole_or_absent(api):
    tool = api(posting(fields("a", a=INT, b=INT), required=False))
    assert (tool.sent().body, tool.sent().headers["Content-Type"]) == (b"", None)
    tool.refused({"b": 1})
    assert api(posting(fields(a=INT))).sent().json == {}


def test_alternatives_are_checked_together_and_can_be_bound(api):
    card = fields("kind", "user", "number", kind={"enum": ["card"]}, user=STR, number=STR)
    bank = fields("kind", "user", "iban", kind={"enum": ["bank"]}, user=STR, iban=STR)
    tool, me = api(posting({"oneOf": [card, bank]}), defaults={"bind": {"user": "{{caller.id}}"}}), Caller("me")
    assert tool.sent({"kind": "bank", "iban": "X"}, caller=me).json == {"kind": "bank", "iban": "X", "user": "me"}
    tool.refused({"kind": "card", "iban": "X"}, caller=me)


def test_unlisted_fields_go_in_the_body_only_where_the_schema_asks_for_them(api):
    source = document("POST /x", parameter("q"), requestBody=body(fields(a=INT) | {"additionalProperties": INT}))
    sent = api(source).sent({"q": "s", "a": 1, "X-Admin": 2})
    assert (sent.target, sent.json, sent.headers["X-Admin"]) == ("/x?q=s", {"a": 1, "X-Admin": 2}, None)
    api(posting(fields(a=INT))).refused({"b": 1})


def test_a_form_follows_its_encodings(api):
    encoding = {"deep": {"style": "deepObject"}, "joined": {"explode": False}}
    tool = api(posting(fields(deep={}, joined={}, many={}, plain={}), FORM, encoding=encoding))
    sent = tool.sent({"deep": [{"a": {"b": True}}], "joined": [1, 2], "many": [1, 2], "plain": {"a": 1}})
    assert sent.headers["Content-Type"] == FORM
    assert unquote(sent.body) == 'deep[0][a][b]=true&joined=1,2&many=1&many=2&plain={"a":1}'


def test_multipart_has_fields_json_and_files(api):
    schema = fields(note=STR, about=fields(a=INT), scan=BINARY, more={"type": "array", "items": BINARY})
    scan = {"base64": "AP8=", "filename": 'a"\r\nX: y.png'}
    sent = api(posting(schema, MULTIPART)).sent({"note": "é", "about": {"a": 1}, "scan": scan, "more": ["t", b"\0"]})
    assert parts(sent) == [
        ("note", None, None, "é".encode()),
        ("about", None, "application/json", b'{"a":1}'),
        ("scan", "a%22%0D%0AX: y.png", "image/png", b"\0\xff"),
        ("more", "more", "application/octet-stream", b"t"),
        ("more", "more", "application/octet-stream", b"\0"),
    ]


def test_an_upload_is_content_and_never_a_path(api):
    Path("private.txt").write_text("private")
    tool = api(posting(BINARY, "application/pdf"))
    sent = tool.sent({"body": "private.txt"})
    assert (sent.body, sent.headers["Content-Type"]) == (b"private.txt", "application/pdf")
    tool.refused({"body": {"base64": "not base64!"}})
    for content_type in ("a/b\r\nX: y", "green tea"):
        tool.refused({"body": {"text": "a", "content_type": content_type}})


def test_the_bodies_of_version_2(api):
    name, file = ({"name": kind, "in": "formData", "type": kind, "required": True} for kind in ("string", "file"))
    assert api(document("POST /x", name, version="2.0")).sent({"string": "a b"}).body == b"string=a%20b"
    sent = api(document("POST /x", name, file, version="2.0")).sent({"string": "a", "file": "b"})
    assert [(part[1], part[3]) for part in parts(sent)] == [(None, b"a"), ("file", b"b")]
    whole, top = parameter("pet", "body", {"$ref": "#/definitions/P"}), {"definitions": {"P": fields(a=INT)}}
    sent = api(document("POST /x", whole, version="2.0", top=top, consumes=["*/*"])).sent({"a": 1})
    assert (sent.json, sent.headers["Content-Type"]) == ({"a": 1}, "application/json")


def test_json_is_preferred_unless_the_entry_chooses(api):
    source = posting(fields(a=INT), FORM)
    offers = ("application/xml", "application/json-patch+json", "application/merge-patch+json")
    source["paths"]["/x"]["post"]["requestBody"]["content"] |= {name: {"schema": fields(a=INT)} for name in offers}
    assert api(source).sent({"a": 1}).headers["Content-Type"] == "application/merge-patch+json"
    assert api(source, tools={"t": {"headers": {"Content-Type": FORM}}}).sent({"a": 1}).body == b"a=1"


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({**ref("N"), "x-nullable": True}, None, "b"),
        ({**ref("N"), "type": "string"}, 1, "b"),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 0.5, 0),
        ({"type": "int", "maximum": "5", "multipleOf": 0, "minLength": -1}, 5, 6),
        ({"type": "string", "enum": [1, 2]}, "1", "3"),
        ({"type": "integer", "enum": ["1"]}, 1, 3),
        ({"type": "array", "items": STR, "enum": ["a"]}, ["a"], ["b"]),
        ({"type": "object", "properties": {"a": {**INT, "required": True}}}, {"a": 1}, {}),
        ({"type": "string", "pattern": "/^a$/", "maxLength": 1.0, "required": True}, "a", "ab"),
        ({"oneOf": [fields(a=INT), fields(b=INT)]}, {"a": 1}, 7),
        ({"oneOf": [fields("a"), fields("b")]}, {"a": 1}, {"a": 1, "b": 1}),
    ],
)
def test_dialects_and_slips(api, schema, good, bad):
    tool = api(posting(fields("v", v=schema), schemas={"N": INT}))
    assert tool.sent({"v": good}).json == {"v": good}
    tool.refused({"v": bad})


def test_keywords_beside_a_reference_count_from_version_3_1(api):
    api(posting(fields(v={**ref("N"), "maximum": 1}), schemas={"N": INT}, version="3.1.0")).refused({"v": 2})


@pytest.mark.parametrize("listed", [{"user": STR}, {}])
@pytest.mark.parametrize("spelling", ["user", "User"])
def test_an_open_body_takes_no_bound_name_from_a_call(api, listed, spelling):
    tool = api(posting(fields(a=INT, **listed) | {"additionalProperties": True}), bind={"user": "me"})
    tool.reach.call("t", {"a": 1, spelling: "other"})
    assert not any(b"other" in request.body for request in tool.service.requests)
    assert tool.sent({"a": 1}).json == {"a": 1} | dict.fromkeys(listed, "me")


def test_a_form_whose_schema_is_no_object(api):
    assert api(posting(STR, FORM)).sent({"body": "a=1"}).body == b"a=1"
    assert parts(api(posting(BINARY, MULTIPART)).sent({"file": "a"}))[0][::3] == ("file", b"a")
