"""A prefix of a bucket, on moto's server."""

from contextlib import closing

import pytest

from tests.support.files import Files, refusal
from tests.support.peers import SECRET
from tests.support.peers.files import S3
from tests.support.service import Response


@pytest.fixture(scope="module")
def peer():
    with S3() as peer:
        yield peer


@pytest.fixture(scope="module")
def put(peer):
    with closing(peer.client()) as s3:
        yield lambda key, body: s3.put_object(Bucket="bucket", Key=key, Body=body)


@pytest.fixture
def files(peer):
    with Files("s3://bucket/docs", **peer.keys()) as files:
        yield files


def test_a_sibling_prefix_is_neither_listed_nor_read(files, put):
    for key in ("docs2/other.csv", "docs.csv", "docs/.hidden.csv", "docs/sub/", "docs/sub/a b+ü.csv"):
        put(key, b"word\nx\n")
    assert files.paths() == ["sub/", "t.csv"]
    assert files.paths(after="sub/") == ["t.csv"]
    assert files.paths(path="sub") == ["sub/a b+ü.csv"]
    assert files.query("sub/a b+ü.csv").value == [{"word": "x"}]
    for path in ("../docs2/other.csv", "s3://bucket/docs2/other.csv", "/docs2/other.csv", "../docs2", ".hidden.csv"):
        for result in (files.read(path), files.query(path), files.call("f_list", {"path": path})):
            assert "outside the root" in refusal(result)
    for path in ("2/other.csv", "%2e%2e/docs2/other.csv", "*.csv"):
        assert "no file" in refusal(files.query(path))
    assert "no folder" in refusal(files.call("f_list", {"path": "2"}))


def test_a_replaced_object_is_read_anew(peer, put):
    with Files("s3://bucket/changing/", **peer.keys()) as files:
        for number in (1, 2):
            put("changing/t.csv", f"n\n{number}\n".encode())
            assert files.query("t.csv").value == [{"n": number}]


def test_an_object_past_the_disk_limit_is_refused(peer, put):
    put("large/t.csv", b"1\n" * 600_000)
    with Files("s3://bucket/large", disk_mb=1, **peer.keys()) as files:
        assert "disk_mb" in refusal(files.query("t.csv"))


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [(403, "SignatureDoesNotMatch", "auth_failed"), (503, "SlowDown", "rate_limited"), (500, "Oops", "unavailable")],
)
def test_a_failure_has_its_kind_is_sent_once_and_shows_no_key(peer, service, status, code, kind):
    seen = []

    def answer(request):
        seen.append(request)
        return Response(status, f"<Error><Code>{code}</Code><Message>not {SECRET} or dummy-key</Message></Error>")

    service.on("GET *", answer)
    with Files("s3://bucket/docs", **peer.keys() | {"s3_url": f"http://127.0.0.1:{service.port}"}) as files:
        result = files.call("f_list", {})
    assert (result.error.kind, len(seen)) == (kind, 1)
    assert code in result.text and SECRET not in result.text and "dummy-key" not in result.text
