"""Loading WSDLs: real ones, those of a real server, and wrong ones."""

import json
import time
from decimal import Decimal
from pathlib import Path

import pytest
from lxml import etree

from langchain_reach import ConfigError
from langchain_reach.demo import running_shop
from tests.support import needs
from tests.support.peers import TEXT
from tests.support.peers.soap import Soap
from tests.support.service import Response, Service
from tests.support.soap import envelope, schema, wsdl

PLAIN = wsdl(schema("<sequence/>"))
SAMPLES = {"date": "2024-02-29", "date-time": "2024-02-29T01:02:03Z", "integer": 1, "number": 1.5, "boolean": False}


def importing(location, address="http://127.0.0.1:9/"):
    xsd = f'<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:o">{location}</schema>'
    return wsdl(xsd.replace(location, f'<import namespace="urn:t" schemaLocation="{location}"/>'), address)


def example(part, root):
    """A value with every member that a schema lists."""
    if "$ref" in part or "anyOf" in part:
        return example(part["anyOf"][0] if "anyOf" in part else root["$defs"][part["$ref"].split("/")[-1]], root)
    kind = part["type"][0] if isinstance(part.get("type"), list) else part.get("type")
    if kind == "object":
        return {name: example(member, root) for name, member in part["properties"].items()}
    if kind == "array":
        return [example(part["items"], root)]
    return part["enum"][0] if "enum" in part else SAMPLES.get(part.get("format", kind), "AAAA")


def for_zeep(value, client):
    if isinstance(value, list):
        return [for_zeep(item, client) for item in value]
    if not isinstance(value, dict):
        return value
    members = {key: for_zeep(item, client) for key, item in value.items()}
    name = members.pop("xsi_type", None)
    return next(kind for kind in client.wsdl.types.types if kind.name == name)(**members) if name else members


def leaves(node):
    return [(inner.tag, inner.text) for inner in node.iter() if inner.tag.rpartition("}")[2] != "Envelope"]


@pytest.mark.parametrize("name", ["eu-vies.wsdl", "marketo.wsdl", "partner-rpc-literal.wsdl", "taxcloud.wsdl"])
def test_every_real_operation_builds_the_envelope_that_zeep_would(reach, service, name):
    import zeep

    path = needs.data("wsdl", name)
    reach.add_target("s", protocol="soap", wsdl=path, endpoint=service.on("POST /", Response(400)).url, effect="read")
    specs = [spec for spec in reach.specs() if spec.target == "s"]
    assert len(specs) == json.loads(path.with_name("index.json").read_text())[name]["operations"]
    assert len(reach.get_tools()) >= len(specs)
    with zeep.Client(str(path), settings=zeep.Settings(forbid_external=True)) as client:
        for spec in specs:
            args = example(spec.input_schema, spec.input_schema)
            assert "HTTP 400" in reach.call(spec.name, args).text
            args = for_zeep(args, client)
            header = client.service._binding.get(spec.declared_name).input.header
            headers = {key: args.pop(key) for key, _ in header.type.elements}
            theirs = client.create_message(client.service, spec.declared_name, **args, _soapheaders=headers)
            assert leaves(etree.fromstring(service.requests[-1].body)) == leaves(theirs)


@pytest.mark.parametrize("version", ["SOAP_11", "SOAP_12"])
@pytest.mark.parametrize("style", ["document_literal_wrapped", "rpc_literal", "rpc_encoded"])
def test_calls_and_faults_work_against_a_real_server(reach, style, version):
    with Soap(style, version) as peer:
        peer.declare(reach, digest=version == "SOAP_12")
        assert reach.call("echo", {"text": TEXT}).unwrap() == {"return": TEXT}
        total = reach.call("total", {"price": 0.1, "count": 3, "day": "2024-02-29", "gift": False})
        assert total.unwrap() == {"return": Decimal("29.3")}
        kinds = [reach.call("fail", {"code": code}).error.kind for code in ("Client", "Server")]
        assert kinds == ["rejected", "outcome_unknown"]
        assert (b"canary" in peer.service.requests[-1].body) == (version == "SOAP_11")


def test_encoded_arrays_and_references_need_no_schema_from_the_web(reach, service):
    encoding = "http://schemas.xmlsoap.org/soap/encoding/"
    types = f"""<import namespace="{encoding}" schemaLocation="{encoding}"/>
      <complexType name="Ints" xmlns:c="{encoding}" xmlns:w="http://schemas.xmlsoap.org/wsdl/"><complexContent>
      <restriction base="c:Array"><attribute ref="c:arrayType" w:arrayType="int[]"/></restriction></complexContent>
      </complexType>"""
    text = wsdl(schema('<sequence><element name="n" type="t:Ints"/></sequence>', types))
    Path("t.wsdl").write_text(text.replace("literal", "encoded"))
    service.on("POST /", envelope('<PutResponse><n href="#a"/></PutResponse><r id="a"><i>3</i><i>4</i></r>'))
    reach.add_target("s", protocol="soap", wsdl="t.wsdl", endpoint=service.url)
    assert reach.call("Put", {"n": [1, 2]}).unwrap() == {"n": [3, 4]}
    assert b'arrayType="xsd:int[2]"><item xsi:type="xsd:int">1<' in service.requests[0].body


def test_a_file_imports_its_neighbours(reach):
    Path("my types").mkdir()
    Path("my types/t.xsd").write_text(schema("<sequence/>"), encoding="utf-16")
    Path("t.wsdl").write_text("\n" + importing("my%20types/t.xsd"))
    reach.add_target("s", protocol="soap", wsdl="t.wsdl")
    assert reach.specs()[0].name == "Put"


def test_a_url_imports_from_its_own_origin_with_the_targets_credentials(reach, service):
    service.on("GET /a/t.wsdl", importing("t.xsd")).on("GET /a/t.xsd", schema("<sequence/>"))
    auth = {"type": "bearer", "token": "t0ken"}
    reach.add_target("s", protocol="soap", wsdl=f"{service.url}/a/t.wsdl", endpoint=service.url, auth=auth)
    assert [request.headers["Authorization"] for request in service.requests] == ["Bearer t0ken"] * 2


def test_a_url_cannot_import_a_file_or_another_origin_or_redirect_credentials(reach, service, tmp_path):
    (tmp_path / "t.xsd").write_text(schema("<sequence/>"))
    with Service() as other:
        texts = [importing((tmp_path / "t.xsd").as_uri()), importing(f"{other.url}/t.xsd")]
        service.on("GET /", *texts, wsdl(schema("<sequence/>"), other.url))
        for said in ("is not fetched", "is not fetched", "another origin"):
            with pytest.raises(ConfigError, match=said):
                reach.add_target("s", protocol="soap", wsdl=service.url, wsse={"username": "u", "password": "secret"})
        assert other.requests == []


def test_a_url_that_cannot_be_reached_is_reported_and_tried_again(reach, service):
    service.on("GET /", Response(503))
    reach.add_target("s", protocol="soap", wsdl=service.url, endpoint=service.url)
    assert "503" in reach.health()["s"]["error"]
    service.on("GET /", PLAIN)
    give_up = time.monotonic() + 20
    while not reach.specs() and time.monotonic() < give_up:
        time.sleep(0.05)
    assert reach.specs()[0].name == "Put"


@pytest.mark.parametrize(
    ("text", "keys", "said"),
    [
        (PLAIN[:300], {}, "wsdl: .*not well-formed"),
        ("<html/>", {}, "wsdl: is not a WSDL"),
        ('<!DOCTYPE d [<!ENTITY a "b">]>' + PLAIN, {}, "wsdl: .*entities"),
        (PLAIN, {"wsdl": "missing.wsdl"}, "wsdl: .*missing.wsdl"),
        (PLAIN, {"port": "main"}, "port: .*Did you mean 'Main'"),
        (wsdl(schema("<sequence/>"), "REPLACE_ME"), {}, "endpoint: is required"),
    ],
    ids=range(6),
)
def test_a_wrong_wsdl_is_named(reach, text, keys, said):
    Path("t.wsdl").write_text(text)
    with pytest.raises(ConfigError, match=said):
        reach.add_target("s", protocol="soap", **{"wsdl": "t.wsdl", **keys})


def test_the_demo_shop_has_a_stock_service(reach):
    with running_shop() as shop:
        url, auth = f"{shop.url}/soap/stock", {"type": "api_key", "header": "X-Key", "value": shop.api_key}
        reach.add_target("warehouse", protocol="soap", wsdl=f"{url}?wsdl", endpoint=url, auth=auth, effect="read")
        row = shop.query("SELECT * FROM stock")[0]
        assert reach.call("CheckStock", {"sku": row["sku"]}).unwrap() == row
        assert reach.call("CheckStock", {"sku": "<none>"}).error.kind == "rejected"
