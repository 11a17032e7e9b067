import json
import random
from concurrent.futures import ThreadPoolExecutor
from math import hypot

import pytest
from langchain_core.embeddings import Embeddings

from langchain_reach.core.policy import Policy
from langchain_reach.core.spec import ToolSpec
from langchain_reach.search.fields import fields
from langchain_reach.search.index import Index
from langchain_reach.search.meanings import Meanings
from tests.support import needs


def spec(name, description, schema=None, declared=None, target=None):
    return ToolSpec(name, declared or name, description, target or name, "read", schema or {}, Policy())


TOOLS = [
    spec("refund_order", "Refund an order."),
    spec("get_order", "Look one up."),
    spec("listGitHubRepos", "Shows them all."),
    spec("forecast", "The weather.", {"properties": {"at": {"items": {"properties": {"unit": {"enum": ["kelvin"]}}}}}}),
    spec("t_1", "按编号查看状态", declared="查询订单"),
    spec("t_2", "查询商品的库存数量"),
    spec("t_3", "荷物の配送状況をチェックします"),
    spec("t_4", "고객에게 이메일을 보냅니다"),
    spec("t_5", "Réserver un hôtel à Łódź", target="travel"),
    spec("t_6", "Отменить подписку"),
    spec("t_7", "ตรวจสอบยอดเงิน"),
    spec("t_8", "किताब खोजें"),
]


def names(index, query, k=5, allowed=None):
    return [found.name for found in index.search(query, k, allowed)]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("refunding orders", "refund_order"),
        ("ＲＥＦＵＮＤ", "refund_order"),
        ("github", "listGitHubRepos"),
        ("repo", "listGitHubRepos"),
        ("in kelvin", "forecast"),
        ("帮我查一下订单", "t_1"),
        ("K2还有多少库存？", "t_2"),
        ("配送はどこ", "t_3"),
        ("ﾁｪｯｸ", "t_3"),
        ("이메일 전송", "t_4"),
        ("HOTEL", "t_5"),
        ("lodz", "t_5"),
        ("travel", "t_5"),
        ("подписка", "t_6"),
        ("ยอดเงินของฉัน", "t_7"),
        ("किताब", "t_8"),
    ],
)
def test_a_tool_is_found_in_its_own_script(query, name):
    assert names(Index(TOOLS), query)[0] == name


@pytest.mark.parametrize("query", ["", "  ", "?!", "zebra", "can you do it for me", "天气", "\ud800"])
def test_nothing_relevant_gives_nothing(query):
    assert names(Index(TOOLS), query) == []


def test_a_synonym_counts_for_less_than_the_word_itself():
    index = Index([spec("remove_user", ""), spec("delete_user", ""), spec("get_user", "")])
    assert names(index, "delete") == ["delete_user", "remove_user"]


def test_a_value_in_the_request_points_to_tools_that_take_its_kind():
    index = Index([spec("open_door", ""), spec("open_url", ""), spec("web_search", "")])
    assert names(index, "open https://example.com")[0] == "open_url"
    assert names(index, "Who was Ada Lovelace?") == ["web_search"]


def test_an_exact_name_comes_first_and_once():
    index = Index(
        [spec("order_order", "Order an order."), spec("order", "A long text on other things."), spec("do", "")]
    )
    assert names(index, " `Order` ") == ["order", "order_order"]
    assert names(index, "do") == ["do"]


def test_the_filter_comes_before_the_cut_and_covers_exact_names():
    index = Index([spec(f"order_{n}", "An order.") for n in range(300)])
    assert names(index, "order_0", 2, lambda found: found.name in ("order_250", "order_299")) == [
        "order_250",
        "order_299",
    ]


def test_a_schema_that_contains_itself_is_indexed():
    schema = {"properties": {"colour": True}}
    schema["properties"]["child"] = schema
    assert names(Index([spec("tree", "", schema)]), "colour") == ["tree"]


class Topics(Embeddings):
    """One dimension a topic, and one that all texts share."""

    def __init__(self, shared=0.1):
        self.shared, self.embedded, self.down = shared, [], False

    def embed_query(self, text):
        if self.down:
            raise ConnectionError("bad key sk-secret")
        topics = [("refund", "money back"), ("weather", "rain")]
        found = [float(any(word in text.lower() for word in topic)) for topic in topics]
        return [*found, self.shared]

    def embed_documents(self, texts):
        vectors = [self.embed_query(text) for text in texts]
        self.embedded += texts
        return vectors


@pytest.mark.parametrize("shared", [0.0, 0.1, 2.0])
def test_meaning_finds_what_words_miss_and_nothing_unrelated(shared):
    index = Index([TOOLS[0], TOOLS[3]], Topics(shared))
    assert names(index, "money back") == ["refund_order"]
    assert names(index, "kelvin") == ["forecast"]
    assert names(index, "zebra") == []


def test_only_changed_tools_are_embedded_again():
    model, other = Topics(), Topics()
    first = Index(TOOLS, model)
    model.embedded.clear()
    second = Index([*TOOLS[1:], spec("undo", "Money back.")], model, previous=first)
    assert len(model.embedded) == 1
    assert names(second, "refund") == ["undo"]
    Index(TOOLS, other, previous=second)
    assert len(other.embedded) == len(TOOLS)


def test_search_outlives_an_outage_of_the_embeddings(caplog):
    model = Topics()
    model.down = True
    index = Index(TOOLS, model)
    assert names(index, "weather") == ["forecast"]
    assert "ConnectionError" in caplog.text
    assert "sk-secret" not in caplog.text
    model.down = False
    assert names(index, "rain") == ["forecast"]


def test_likeness_is_the_cosine():
    class Random(Topics):
        def embed_query(self, text):
            dice = random.Random(text)
            return [dice.gauss(0, 5) for _ in range(384)] if ":" in text else [0.0] * 384

    model = Random()
    scores = Meanings([fields(tool) for tool in TOOLS], model, None).scores(model.embedded[2])
    query = model.embed_query(model.embedded[2])
    for score, vector in zip(scores, map(model.embed_query, model.embedded), strict=True):
        cosine = sum(a * b for a, b in zip(query, vector, strict=True)) / hypot(*query) / hypot(*vector)
        assert score == pytest.approx(cosine, abs=1e-3)


def test_threads_get_the_same_answers():
    index = Index(TOOLS, Topics())
    queries = [f"refunding {'ab' * (n % 40)}ations" for n in range(200)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda query: names(index, query)[0], queries)) == ["refund_order"] * 200


def test_recall_on_real_tools():
    tools, queries = (
        [json.loads(line) for line in needs.data("bfcl", name).read_bytes().splitlines()]
        for name in ("tools.jsonl", "queries.jsonl")
    )
    index = Index([spec(tool["name"], tool["description"], tool["parameters"]) for tool in tools])
    assert sum(query["tool"] in names(index, query["query"]) for query in queries) / len(queries) >= 0.92
