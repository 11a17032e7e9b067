"""Arguments become XML that libxml2 finds valid against the XSD, and that XML reads back as the same data."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tests.support.soap import answer, declare, mirror, schema


def element(name, kind="string", more=""):
    return f'<element name="{name}" type="{kind}" {more}/>'


def sequence(*parts, more=""):
    return f"<sequence {more}>{''.join(parts)}</sequence>"


A, B, C = element("a", "int"), element("b", "boolean"), element("c")
MANY, OPTIONAL = 'maxOccurs="unbounded"', 'minOccurs="0"'
EXTRAS = element("d", more=OPTIONAL), element("e", more=OPTIONAL)
TYPES = f"""
<simpleType name="Size"><restriction base="string"><enumeration value="S"/><enumeration value="L"/></restriction>
</simpleType>
<simpleType name="Code"><restriction base="string"><pattern value="[A-Z]+"/></restriction></simpleType>
<simpleType name="Short"><restriction base="t:Code"><maxLength value="2"/></restriction></simpleType>
<complexType name="Money"><simpleContent><extension base="decimal">
  <attribute name="currency" type="t:Short" use="required"/></extension></simpleContent></complexType>
<complexType name="Tree">{sequence(A, element("child", "t:Tree", f"{OPTIONAL} {MANY}"))}</complexType>
<complexType name="Pay" abstract="true">{sequence(A)}</complexType>
<complexType name="Card"><complexContent><extension base="t:Pay">{sequence(C)}</extension></complexContent>
</complexType>
<group name="Pair">{sequence(A, B)}</group>"""
RANGE = '<simpleType><restriction base="int"><maxInclusive value="5"/></restriction></simpleType>'

# The content of a type, values that it takes, and values that it refuses.
CASES = {
    "choice": (f"<choice>{A}{B}{C}</choice>", [{"a": 0}, {"b": False}, {"c": ""}], [{}, {"a": 1, "b": True}]),
    "optional choice": (f"<choice {OPTIONAL}>{A}{B}</choice>", [{}, {"a": 1}], [{"a": 1, "b": True}]),
    "choice of sequences": (
        f"<choice>{sequence(A, C)}{sequence(B, C)}</choice>",
        [{"a": 1, "c": "x"}, {"b": True, "c": "x"}],
        [{"a": 1}, {"c": "x"}],
    ),
    "branches that share names": (
        f"<choice>{sequence(A, B, C)}{sequence(B, A, *EXTRAS)}</choice>",
        [{"a": 1, "b": True}, {"a": 1, "b": True, "c": "x"}],
        [],
    ),
    "optional sequence": (sequence(C, sequence(A, B, more=OPTIONAL)), [{"c": "x"}], [{"c": "x", "a": 1}]),
    "repeated choice": (
        f"<choice {MANY}>{A}{B}</choice>",
        [{"items": [{"a": 1}, {"b": True}, {"a": 2}, {"a": 3}]}],
        [],
    ),
    "repeated group": (f'<group ref="t:Pair" {MANY}/>', [{"items": [{"a": 1, "b": True}, {"a": 2, "b": False}]}], []),
    "one name twice": (sequence(A, B, A), [{"a": 1, "b": True, "a_2": 2}], []),
    "list": (sequence(element("a", "int", 'maxOccurs="2"')), [{"a": [1]}, {"a": [1, 2]}], [{"a": [1, 2, 3]}]),
    "enum": (sequence(element("s", "t:Size", 'nillable="true"')), [{"s": "L"}, {"s": None}], [{"s": "XXL"}]),
    "unnamed type": (sequence(f'<element name="n">{RANGE}</element>'), [{"n": 5}], [{"n": 6}]),
    "nil or absent": (sequence(element("t", "t:Tree", f'nillable="true" {OPTIONAL}')), [{}, {"t": None}], []),
    "attributes": (
        sequence(element("m", "t:Money")) + '<attribute name="m" type="boolean"/>',
        [{"m": {"value": Decimal("12345678901234567890.10"), "currency": "EU"}, "m_2": False}],
        [{"m": {"value": 1}}, {"m": {"value": 1, "currency": "EUR"}}, {"m": {"value": 1, "currency": "e"}}],
    ),
    "recursion": (
        sequence(element("t", "t:Tree")),
        [{"t": {"a": 1, "child": [{"a": 2, "child": [{"a": 3, "child": []}]}]}}],
        [{"t": {"a": 1, "child": [{"a": 2, "child": [{"a": "x"}]}]}}],
    ),
    "derived type": (
        sequence(element("p", "t:Pay")),
        [{"p": {"xsi_type": "Card", "a": 1, "c": ""}}],
        [{"p": {"a": 1}}],
    ),
    "small decimal": (sequence(element("d", "decimal")), [{"d": Decimal("1E-9")}], []),
    "dates": (
        sequence(element("d", "date"), element("t", "dateTime"), element("y", "gYear"), element("p", "duration")),
        [{"d": "2024-02-29", "t": "2024-02-29T01:02:03.123456789+05:30", "y": "2024", "p": "P1M"}],
        [{"d": "2023-02-29", "t": "2024-02-29T01:02:03Z", "y": "2024", "p": "P1M"}],
    ),
    "base64": (sequence(element("f", "base64Binary")), [{"f": "AP8="}], [{"f": "not base64!"}]),
    "anything": (sequence(element("x", "anyType"), '<any processContents="lax"/>'), [{"x": 5, "y": {"z": "1"}}], []),
    "text": (sequence(element("self")), [{"self": " <a>&amp;]]>\r\n"}], [{"self": "\x01"}]),
}


@pytest.mark.parametrize(("content", "good", "bad"), CASES.values(), ids=CASES)
def test_a_type_takes_its_values_and_refuses_others(reach, service, content, good, bad):
    declare(reach, service.on("POST /", mirror), content, TYPES, effect="read")
    for args in good:
        assert reach.call("Put", args).unwrap() == args
        sent = etree.fromstring(service.requests[-1].body).find("{*}Body/*")
        etree.XMLSchema(etree.fromstring(schema(content, TYPES))).assertValid(sent)
    assert [reach.call("Put", args).error.kind for args in bad] == ["invalid_arguments"] * len(bad)
    assert len(service.requests) == len(good)


def test_any_text_and_amount_come_back_as_they_went(reach, service):
    declare(reach, service.on("POST /", mirror), sequence(C, element("d", "decimal")), effect="read")

    @settings(max_examples=50)
    @given(st.text("<>&'\" \t\r\né😀]"), st.decimals(-(10**30), 10**30, places=12))
    def check(text, amount):
        assert reach.call("Put", {"c": text, "d": amount}).unwrap() == {"c": text, "d": amount}

    check()


def test_an_answer_that_strays_from_the_wsdl_loses_nothing(reach, service):
    declare(reach, service.on("POST /", answer("<new k='1'>x</new><b>1</b><a>n/a</a>")), sequence(A, B))
    value = reach.call("Put", {"a": 1, "b": True}).unwrap()
    assert value == {"a": "n/a", "b": True, "new": {"value": "x", "k": "1"}}


def test_a_header_is_an_argument_and_a_member_of_the_answer(reach, service):
    declare(reach, service.on("POST /", mirror), sequence(A))
    args = {"a": 1, "session": {"token": "x"}}
    assert reach.call("Put", args).unwrap() == args
    assert etree.fromstring(service.requests[0].body).findtext("{*}Header/{urn:t}Session/{urn:t}token") == "x"
    assert reach.specs()[0].description == "Put it away."
