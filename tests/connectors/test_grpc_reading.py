"""Messages as data, beside protobuf's own JSON mapping."""

import json

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass
from grpc_tools import protoc
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.connectors.grpc.descriptors import pool_of
from langchain_reach.connectors.grpc.reading import data_of

SMALL = st.integers(0, 2**31 - 1)
VALUES = {
    **dict.fromkeys(["int32", "sint32", "uint32", "fixed32", "Kind"], SMALL | st.integers(0, 2)),
    **dict.fromkeys(["int64", "sfixed64", "uint64"], st.integers(0, 2**53)),  # the library quotes larger ones
    "bool": st.booleans(),
    "string": st.text(max_size=3),
    "bytes": st.binary(max_size=4),
    "double": st.floats(),
    "float": st.floats(width=32),
}
FIELDS = {}
for kind, values in VALUES.items():
    FIELDS |= {f"{kind} one_{kind}": values, f"optional {kind} maybe_{kind}": values}
    FIELDS[f"repeated {kind} many_{kind}"] = st.lists(values, max_size=2)
    FIELDS[f"map<bool, {kind}> by_truth_{kind}"] = st.dictionaries(st.booleans(), values)
FLAT = st.fixed_dictionaries({}, optional={field.split()[-1]: values for field, values in FIELDS.items()})
NEW = f"""syntax = "proto3";
enum Kind {{ option allow_alias = true; NONE = 0; SOME = 1; ANY = 1; }}
message Row {{
  {" ".join(f"{field} = {number};" for number, field in enumerate(FIELDS, 10))}
  Row inner = 1; repeated Row rows = 2; map<sint64, Row> by_number = 3;
}}"""
OLD = """syntax = "proto2";
message Old { optional int32 unset = 1 [default = 7]; repeated group Line = 2 { optional int64 n = 3; } extensions 9; }
extend Old { optional int64 more = 9; }"""


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protos")
    (folder / "new.proto").write_text(NEW)
    (folder / "old.proto").write_text(OLD)
    assert protoc.main(["protoc", f"-I{folder}", f"--descriptor_set_out={folder}/set", "new.proto", "old.proto"]) == 0
    return pool_of(FileDescriptorSet.FromString((folder / "set").read_bytes()).file)


def make(pool, name, **fields):
    return GetMessageClass(pool.FindMessageTypeByName(name))(**fields)


@given(FLAT, FLAT)
def test_every_kind_of_field_reads_as_the_library_has_it(pool, outer, inner):
    message = make(pool, "Row", **outer, inner=inner, rows=[inner, {}], by_number={-1: make(pool, "Row", **inner)})
    expected = MessageToDict(message, True, preserving_proto_field_name=True, unquote_int64_if_possible=True)
    assert json.dumps(data_of(message), sort_keys=True, allow_nan=False) == json.dumps(expected, sort_keys=True)


def test_groups_and_extensions_are_read_and_an_unset_field_is_absent(pool):
    message = make(pool, "Old", line=[{"n": 2**53 + 1}])
    message.Extensions[pool.FindExtensionByName("more")] = 5
    assert data_of(message) == {"line": [{"n": 2**53 + 1}], "[more]": 5}


def test_two_rows_share_no_list(pool):
    first, second = data_of(make(pool, "Row", rows=[{}, {}]))["rows"]
    first["rows"].append(1)
    assert second["rows"] == []
