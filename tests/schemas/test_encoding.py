import datetime as dt
import enum
import json
import uuid
from collections import OrderedDict, deque, namedtuple
from dataclasses import dataclass
from decimal import Decimal
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from pydantic import BaseModel, SecretStr

from langchain_reach.schemas.encoding import as_text, canonical, dumps, loads, to_data
from tests.support import needs
from tests.support.json_data import json_data, numbers, seeded


class Colour(enum.StrEnum):
    RED = "red"


class Invoice(BaseModel):
    total: Decimal
    note: str | None = None
    key: SecretStr = SecretStr("hunter2")


@dataclass
class Line:
    day: dt.date
    invoice: Invoice


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"city": "Łódź", "item": "緑茶", "gone": None}, '{"city":"Łódź","item":"緑茶","gone":null}'),
        ([Decimal("12345678901234567.10"), 2**70], "[12345678901234567.10,1180591620717411303424]"),
        ([float("nan"), {"a": float("-inf")}, Decimal("Infinity")], '["NaN",{"a":"-Infinity"},"Infinity"]'),
        (dt.datetime(2025, 3, 4, 5, 6, 7, 8, dt.UTC), '"2025-03-04T05:06:07.000008+00:00"'),
        (dt.timedelta(days=400, seconds=1.5), '"P400DT1.5S"'),
        (-dt.timedelta(microseconds=10), '"-P0DT0.00001S"'),
        (b"\xff\x00", '{"base64":"/wA="}'),
        ([{10, 9}, frozenset("ba"), deque([1]), range(2), iter([3])], '[[9,10],["a","b"],[1],[0,1],[3]]'),
        ({Colour.RED: Colour.RED}, '{"red":"red"}'),
        ([uuid.UUID(int=1), PurePosixPath("/a")], '["00000000-0000-0000-0000-000000000001","/a"]'),
        ({1: "a", "1": "b", None: "c", (1, 2): "d"}, '{"1 (int)":"a","1":"b","null":"c","[1,2]":"d"}'),
        (OrderedDict(p=namedtuple("P", "x y")(1, 2)), '{"p":{"x":1,"y":2}}'),
        (
            Line(dt.date(2025, 1, 2), Invoice(total=Decimal("0.10"))),
            '{"day":"2025-01-02","invoice":{"total":0.10,"note":null,"key":"**********"}}',
        ),
        (Document("hi", metadata={"page": 1}), '{"metadata":{"page":1},"page_content":"hi"}'),
        (["é\\\ud800"], '["é\\\\\\ud800"]'),
    ],
)
def test_a_value_is_written_whole(value, text):
    assert dumps(value) == text


def test_numpy_values_keep_their_meaning():
    np = needs.library("numpy")
    value = [np.array([[1.5, np.nan]]), np.int64(3), np.bool_(True), np.array(["2025-01-02"], "datetime64[ns]")]
    assert dumps(value) == '[[[1.5,"NaN"]],3,true,["2025-01-02T00:00:00.000000000"]]'


def test_a_data_frame_keeps_its_index_and_repeated_columns():
    pd = needs.library("pandas")
    frame = pd.DataFrame([[2**60 + 1, 0.5, pd.NaT]], columns=["n", "n", "at"], index=pd.Index(["K2"], name="sku"))
    assert loads(dumps(frame)) == [{"sku": "K2", "n": 2**60 + 1, "n (again)": 0.5, "at": None}]


def test_a_cycle_is_refused_and_a_shared_part_is_not():
    part = [{"a": [1.5]}]
    assert dumps([part, part]) == '[[{"a":[1.5]}],[{"a":[1.5]}]]'
    part[0]["a"].append(part)
    with pytest.raises(ValueError, match="cycle"):
        dumps(part)


def test_plain_data_is_not_copied_and_other_data_is_not_changed():
    plain = {"rows": [{"a": 1.5, "b": [Decimal(1)]}]}
    assert to_data(plain) is plain
    mixed = {"plain": plain, "days": [dt.date.min]}
    assert to_data(mixed)["plain"] is plain
    assert mixed["days"] == [dt.date.min]


def test_whatever_depth_is_read_can_be_written():
    for depth in (100, 250, 450, 700, 950, 5000):
        text = "[" * depth + "]" * depth
        try:
            data = loads(text)
        except ValueError as error:
            assert "too deeply" in str(error)
            assert depth > 100
        else:
            assert dumps(data) == canonical(data) == text


def test_text_stays_as_it_is():
    assert (as_text('a "b"'), as_text([]), as_text(None), as_text(Colour.RED)) == ('a "b"', "[]", "null", "red")


@pytest.mark.parametrize("text", ["0.1234567890123456789", "9007199254740993.0", "1e400", "1E-400", "1.23456e-320"])
def test_a_number_that_a_float_would_change_stays_a_decimal(text):
    assert loads(f'{{"a":[{text}]}}') == {"a": [Decimal(text)]}


def test_other_numbers_are_plain():
    data = loads(b"\xef\xbb\xbf[0.1, 1.10, 0.30000000000000004, 123456789012345678901234567890, NaN]")
    assert data == [0.1, 1.1, 0.30000000000000004, 123456789012345678901234567890, "NaN"]


@pytest.mark.parametrize("text", ["", "{", "[1,]", "{'a':1}", "1 2", b'"\xff"', "1e99999999999999999999"])
def test_bad_json_is_a_value_error(text):
    with pytest.raises(ValueError):
        loads(text)


@seeded
@given(st.from_regex(r"-?[1-9][0-9]{0,12}(\.[0-9]{1,12})?([eE][+-]?[0-9]{1,3})?", fullmatch=True))
def test_no_number_is_rounded(text):
    assert Decimal(dumps(loads(text))) == Decimal(text)


@seeded
@given(json_data)
def test_data_survives_a_round_trip_as_strict_utf8(data):
    raw = dumps(data).encode()
    json.loads(raw, parse_constant=pytest.fail)
    assert canonical(loads(raw)) == canonical(data) == canonical(loads(canonical(data)))


def test_the_canonical_text_is_stable_because_stored_digests_rest_on_it():
    value = {"b": [5, 5.0, Decimal("5.00"), -0.0, 0.25, 1e21, 10**21], "a": (True, 1, "1", None, "é")}
    assert canonical(value) == '{"a":[true,1,"1",null,"\\u00e9"],"b":[5,5,5,0,25e-2,1e21,1e21]}'


@seeded
@given(numbers)
def test_the_canonical_text_keeps_a_numbers_value(number):
    assert Decimal(canonical(number)) == Decimal(str(number))
    assert canonical(number) == canonical(Decimal(str(number)))
