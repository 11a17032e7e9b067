"""Faults, and answers that are not what they should be."""

import pytest

from tests.support.service import DROP, Response
from tests.support.soap import answer, declare, envelope

WSSE = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd"
FILE = '<sequence><element name="f" type="base64Binary" minOccurs="0"/></sequence>'


def fault(code, status=500, reason="No such bin"):
    parts = f"<faultcode>{code}</faultcode><faultstring>{reason}</faultstring><detail><t:bin>9</t:bin></detail>"
    return envelope(f'<e:Fault xmlns:w="{WSSE}">{parts}</e:Fault>', status)


def fault_12(code, subcode="t:Bin"):
    codes = f"<e:Code><e:Value>{code}</e:Value><e:Subcode><e:Value>{subcode}</e:Value></e:Subcode></e:Code>"
    reason = "<e:Reason><e:Text>No such bin</e:Text></e:Reason>"
    return envelope(f'<e:Fault xmlns:w="{WSSE}">{codes}{reason}</e:Fault>', 400, "1.2")


def page(status):
    return Response(status, b"<!DOCTYPE html><html><body>Sorry<br></body></html>", {"Content-Type": "text/html"})


@pytest.mark.parametrize(
    ("response", "of_read", "of_write"),
    [
        (page(401), "auth_failed", "auth_failed"),
        (page(503), "unavailable", "outcome_unknown"),
        (page(500), "unavailable", "outcome_unknown"),
        (page(404), "rejected", "rejected"),
        (page(200), "invalid_result", "outcome_unknown"),
        (Response(200), "invalid_result", "outcome_unknown"),
        (envelope("<Other/>"), "invalid_result", "outcome_unknown"),
        (DROP, "unavailable", "outcome_unknown"),
        (fault("e:Client"), "rejected", "rejected"),
        (fault("e:Client.Stock", 200), "rejected", "rejected"),
        (fault("e:MustUnderstand"), "rejected", "rejected"),
        (fault("e:Server"), "unavailable", "outcome_unknown"),
        (fault("t:OutOfStock"), "rejected", "outcome_unknown"),
        (fault("w:MessageExpired"), "auth_failed", "auth_failed"),
        (fault("e:Client.Authentication"), "auth_failed", "auth_failed"),
        (fault("e:Server", 429), "rate_limited", "rate_limited"),
        (fault_12("e:Sender"), "rejected", "rejected"),
        (fault_12("e:Receiver"), "unavailable", "outcome_unknown"),
        (fault_12("e:Sender", "w:FailedAuthentication"), "auth_failed", "auth_failed"),
    ],
)
@pytest.mark.parametrize("effect", ["read", "write"])
def test_failures_are_told_apart(reach, service, response, of_read, of_write, effect):
    declare(reach, service.on("POST /", response), FILE, effect=effect)
    assert reach.call("Put", {}).error.kind == (of_read if effect == "read" else of_write)
    assert len(service.requests) == 1


def test_a_fault_gives_its_reason_and_detail(reach, service):
    declare(reach, service.on("POST /", fault("e:Client")))
    assert "Client: No such bin (bin: 9)" in reach.call("Put", {}).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_never_expanded_or_fetched(reach, service, tmp_path, encoding):
    (tmp_path / "own.txt").write_text("canary")
    entities = f'<!ENTITY a SYSTEM "{(tmp_path / "own.txt").as_uri()}"><!ENTITY b SYSTEM "{service.url}/b">'
    text = f'<!DOCTYPE e SYSTEM "{service.url}/dtd" [{entities}]>{answer("<f>&a;&b;</f>").body.decode()}'
    declare(reach, service.on("POST /", Response(200, text.encode(encoding))), FILE, effect="read")
    result = reach.call("Put", {})
    assert (result.error.kind, len(service.requests)) == ("invalid_result", 1)
    assert "DOCTYPE, and entities" in result.text and "canary" not in result.text


def test_references_that_multiply_or_loop_are_refused(reach, service):
    def chain(last):
        links = "".join(f'<r id="r{n}">' + f'<x href="#r{n + 1}"/>' * 9 + "</r>" for n in range(12))
        return envelope(f'<PutResponse><x href="#r0"/></PutResponse>{links}<r id="r12">{last}</r>')

    declare(reach, service.on("POST /", chain("1"), chain('<x href="#r0"/>')), effect="read")
    assert [reach.call("Put", {}).error.kind for _ in range(2)] == ["invalid_result"] * 2


def test_the_parts_of_an_mtom_answer_are_put_in_place(reach, service):
    include = '<f><i:Include xmlns:i="http://www.w3.org/2004/08/xop/include" href="cid:a%40b"/></f>'
    body = b"--B\r\nContent-ID: <root>\r\n\r\n" + answer(include).body
    body += b"\r\n--B\r\nContent-ID: <a@b>\r\nContent-Transfer-Encoding: binary\r\n\r\n\x00\r\n\xff\r\r\n--B--\r\n"
    headers = {"Content-Type": 'multipart/related; boundary=B; start="<root>"'}
    declare(reach, service.on("POST /", Response(200, body, headers)), FILE)
    assert reach.call("Put", {}).unwrap() == {"f": "AA0K/w0="}


def test_credentials_go_out_as_for_rest_and_never_come_back(reach, service):
    service.on("POST /", lambda request: fault("e:Client", reason=f"<![CDATA[{request.body.decode()}]]>"))
    keys = {"auth": {"type": "bearer", "token": "t0ken"}, "wsse": {"username": "u", "password": "canary<'&\">"}}
    declare(reach, service, bind={"session": {"token": "canary-two"}}, idempotency_header="Key", **keys)
    text = reach.call("Put", {}).text
    assert "UsernameToken" in text and "canary" not in text
    (seen,) = service.requests
    assert (seen.headers["Authorization"], seen.headers["SOAPAction"]) == ("Bearer t0ken", '"urn:put"')
    assert seen.headers["Key"] and b"canary-two" in seen.body
