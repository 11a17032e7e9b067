"""Retrievers as tools, and the documented recipe for Elasticsearch."""

import json
import re
from datetime import date
from pathlib import Path

import jsonschema_rs
import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import ConfigurableField
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_core.vectorstores import InMemoryVectorStore

from langchain_reach import Caller, ConfigError, Reach
from langchain_reach.testing import tool_call
from tests.support.peers import TEXT
from tests.support.service import Response

LEAVE = Document("Leave is 25 days.", metadata={"source": "handbook.pdf", "page": 4}, id="d1")
TEA = Document("緑茶 is free.", id="d2")
PAGE = Path(__file__).parents[2] / "docs/connectors/knowledge.md"


class Shelf(BaseRetriever):
    documents: list[Document] = []  # noqa: RUF012
    refusals: int = 0

    def _get_relevant_documents(self, query):
        if self.refusals:
            self.refusals -= 1
            raise ConnectionRefusedError
        return self.documents


def vectors():
    return InMemoryVectorStore.from_documents([LEAVE, TEA], DeterministicFakeEmbedding(size=8)).as_retriever()


def test_the_model_reads_each_passage_with_its_source(way):
    with Reach(vectors(), store="memory://") as reach:
        assert reach.specs()[0].effect == "read"
        assert json.loads(way.call(reach, "search_knowledge", {"query": LEAVE.page_content}).text) == [
            {"source": "handbook.pdf", "content": "Leave is 25 days.", "metadata": {"page": 4}},
            {"source": "d2", "content": "緑茶 is free."},
        ]


def test_the_documents_are_the_artifact_also_from_the_cache(graph_way):
    with Reach(Shelf(documents=[LEAVE], name="shelf"), defaults={"cache": 60}, store="memory://") as reach:
        for _ in range(2):
            graph = graph_way.graph(reach, [tool_call("shelf", {"query": "leave"}), "done"])
            assert graph_way.run(graph, {"messages": [("user", "go")]})["messages"][2].artifact == [LEAVE]


def test_an_embedding_is_kept_from_the_model_and_other_metadata_is_not():
    metadata = {"url": "https://example.com/a", "vector": [0.5] * 768, "on": date(2026, 5, 1), "pages": [*range(99)]}
    with Reach(Shelf(documents=[Document("Text.", metadata=metadata)]), store="memory://") as reach:
        result = reach.call("search_knowledge", {"query": "a"})
    (passage,) = json.loads(result.text)
    assert (passage["source"], passage["metadata"]) == (metadata["url"], {"on": "2026-05-01", "pages": [*range(99)]})
    assert result.artifact[0].metadata == metadata


def test_a_search_is_retried_and_says_when_it_found_nothing():
    with Reach(Shelf(refusals=1), store="memory://") as reach:
        result = reach.call("search_knowledge", {"query": "a"})
    assert (result.value, result.attempts, "Nothing was found" in result.text) == ([], 2, True)


def test_a_retriever_runs_under_the_calls_config():
    retriever = Shelf().configurable_fields(documents=ConfigurableField("shelf")).with_config(tags=["kb"])
    collector = RunCollectorCallbackHandler()
    config = {"configurable": {"shelf": [TEA]}, "callbacks": [collector]}
    with Reach(retriever, store="memory://") as reach:
        assert reach.call("search_knowledge", {"query": "a"}, config=config).artifact == [TEA]
    assert [run.run_type for run in collector.traced_runs[0].child_runs] == ["retriever"]


def test_two_retrievers_without_names_do_not_replace_each_other():
    with Reach(Shelf(), store="memory://") as reach, pytest.raises(ConfigError, match="search_knowledge"):
        reach.add(Shelf())


def only(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


# The part of Elasticsearch's documented search body that the stand-in knows. Like Elasticsearch, it refuses other keys.
NAMES = {"type": "array", "items": {"type": "string"}}
QUERY = {"$ref": "#/$defs/query"}
CLAUSES = only(
    bool=only(must=QUERY, filter=QUERY),
    multi_match=only(query={"type": "string"}, fields=NAMES) | {"required": ["query"]},
    term={"type": "object", "minProperties": 1, "maxProperties": 1, "additionalProperties": {"type": "string"}},
)
SEARCH = only(size={"type": "integer"}, _source=NAMES, query=QUERY) | {
    "$defs": {"query": CLAUSES | {"maxProperties": 1}}
}


def stand_in(request):
    """Not Elasticsearch: it checks a request against the documented search API, and answers in that API's shape."""
    if request.headers["Authorization"] != "ApiKey Y2FuYXJ5OmtleQ==":
        return Response(401, {"error": {"type": "security_exception"}, "status": 401})
    is_json = request.headers["Content-Type"].startswith("application/json")
    if not (is_json and jsonschema_rs.is_valid(SEARCH, request.json)):
        return Response(400, {"error": {"type": "parsing_exception"}, "status": 400})
    article = {"title": "Leave", "url": "https://example.com/leave", "body": "25 days."}
    hits = [{"_index": "articles", "_id": "1", "_source": article}, {"_id": "2", "_source": {"body": "Tea."}}]
    hits = hits if request.json["query"]["bool"]["filter"] == {"term": {"tenant": "acme"}} else []
    return {"took": 1, "timed_out": False, "hits": {"total": {"value": len(hits), "relation": "eq"}, "hits": hits}}


def test_the_elasticsearch_recipe_works_against_a_stand_in(service, tmp_path, monkeypatch):
    monkeypatch.setenv("ELASTIC_URL", service.url)
    monkeypatch.setenv("ELASTIC_API_KEY", "Y2FuYXJ5OmtleQ==")
    (tmp_path / "reach.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1])
    service.on("POST /articles/_search", stand_in)
    with Reach.from_config(tmp_path / "reach.yaml", store="memory://") as reach:
        assert reach.call("search_articles", {"text": TEXT}, caller=Caller("ann", tenant="acme")).unwrap() == [
            {"source": "https://example.com/leave", "title": "Leave", "content": "25 days."},
            {"source": "2", "title": None, "content": "Tea."},
        ]
        assert reach.call("search_articles", {"text": "a", "size": 3}, caller=Caller("bob", tenant="zeta")).value == []
        assert reach.call("search_articles", {"text": "a"}, caller=Caller("eve")).error.kind == "denied"
    first, second = service.requests
    assert first.query == {"allow_partial_search_results": "false"}
    assert first.json["query"]["bool"]["must"]["multi_match"]["query"] == TEXT
    assert ("size" in first.json, second.json["size"]) == (False, 3)
