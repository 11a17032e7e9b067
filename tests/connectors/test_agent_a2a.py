"""Remote agents, against the A2A SDK's server. Answers that it cannot give come from a scripted one."""

import asyncio
import time

import pytest
import trustme
from langchain.agents import create_agent
from pydantic import BaseModel

from langchain_reach import Caller, ConfigError, Reach, ReachError
from langchain_reach.connectors.agent import delegated
from langchain_reach.testing import ScriptedModel, tool_call
from tests.support import needs
from tests.support.agents import TASK, graph_of, outcome, task_id, until
from tests.support.service import DROP, Response, Service

needs.library("a2a")
from tests.support.a2a_server import SKILLS, A2aServer  # noqa: E402

CARD = "GET /.well-known/agent-card.json"
ANN, BOB = Caller("ann", "orders:read orders:refund"), Caller("bob")


class Count(BaseModel):
    words: int


@pytest.fixture
def server():
    with A2aServer(seconds=60) as running:
        yield running


@pytest.fixture
def reach():
    with Reach(store="memory://") as made:
        yield made


def connect(reach, server, **keys):
    reach.add_target("clerk", protocol="agent", endpoint=server.url, **keys)


def card(url, binding="JSONRPC"):
    interface = {"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}
    return {"name": "Plain", "description": "Answers.", "supportedInterfaces": [interface]}


def saying(*parts):
    return {"jsonrpc": "2.0", "id": 1, "result": {"message": {"messageId": "m", "parts": list(parts)}}}


def test_each_skill_is_a_tool_that_writes(reach, server):
    connect(reach, server)
    assert {spec.name: (spec.effect, spec.description) for spec in reach.specs()} == {
        name: ("write", f"Can {name}.") for name in SKILLS
    }


def test_an_agent_answers_by_every_way_in(reach, server, way):
    connect(reach, server)
    assert way.call(reach, "echo", {"task": "Łódź"}).text == "Łódź"


def test_a_task_travels_as_an_agent_message_with_narrowed_scopes_and_no_identity(reach, server):
    connect(reach, server, pass_scopes=["orders:read", "admin"], tools={"say": {"pass_scopes": "orders:refund"}})
    reach.call("echo", {"task": "Sum up", "data": {"n": 7}}, caller=ANN).unwrap()
    reach.call("say", TASK, caller=ANN).unwrap()
    first, second = server.messages
    envelope = first["metadata"]["reach"]
    assert [envelope[key] for key in ("recipient", "intent", "depth", "scopes")] == [
        "Clerk",
        "echo",
        1,
        ["orders:read"],
    ]
    assert first["parts"] == [{"text": "Sum up"}, {"text": "Use your skill: echo"}, {"data": {"n": 7}}]
    assert second["metadata"]["reach"]["scopes"] == []
    assert "ann" not in str(server.messages)


def test_no_number_is_rounded_in_either_direction(reach, server, service):
    order = {"order": 202402011730001234}
    connect(reach, server)
    reach.call("echo", {**TASK, "data": order}).unwrap()
    assert {"text": 'Data:\n{"order":202402011730001234}'} in server.messages[0]["parts"]
    service.on(CARD, card("/rpc")).on("POST /rpc", saying({"text": "Here."}, {"data": order}))
    reach.add_target("plain", protocol="agent", endpoint=service.url)
    assert reach.call("plain", TASK).value == ["Here.", order]
    assert reach.call("plain", {**TASK, "expects": {"type": "object"}}).value == order


def test_replies_are_checked_against_expects(reach, server):
    connect(reach, server, tools={"count": {"expects": Count}, "echo": {"expects": Count, "effect": "read"}})
    assert reach.call("count", {"task": "a b c"}).value == {"words": 3}
    assert server.messages[0]["metadata"]["reach"]["expects"]["required"] == ["words"]
    wrong = reach.call("echo", {"task": '{"words": "many"}'})
    assert (wrong.error.kind, "words" in wrong.text) == ("invalid_result", True)


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_a_question_is_answered_in_the_same_task_and_only_by_its_caller(reach, version):
    with A2aServer(version=version) as server:
        connect(reach, server)
        question = reach.call("book", {"task": "Book a room"}, caller=ANN)
        assert "needs input" in question.text
        assert "Which day?" in question.text
        answer = {"task": "Monday", "task_id": task_id(question)}
        assert reach.call("book", answer, caller=BOB).error.kind == "invalid_arguments"
        assert reach.call("book", answer, caller=ANN).value == "Monday"
        first, second = server.messages
        assert first["taskId"] == second["taskId"]


def test_a_task_that_fails_may_have_done_a_part_and_is_not_repeated(reach, server):
    connect(reach, server)
    results = [reach.call("fail", TASK) for _ in range(2)]
    assert [(each.error.kind, "Out of paper" in each.text) for each in results] == [("outcome_unknown", True)] * 2
    assert len(server.messages) == 1


def test_five_seconds_of_work_with_a_timeout_of_one_is_one_task_pending_and_then_its_result(reach, server):
    server.seconds = 5
    connect(reach, server, timeout=1)
    pending = asyncio.run(reach.acall("slow_add", {"task": "done"}, thread="t"))  # and the caller's loop is gone
    assert len(reach.unsettled()) == 1
    assert "done" in outcome(reach, pending, thread="t").text
    until(lambda: not reach.unsettled())
    again = reach.call("slow_add", {"task": "done"}, thread="t")
    assert (again.value, again.repeated, server.effects) == ("done", True, 1)


@pytest.mark.parametrize("effect", ["read", "idempotent", "write"])
@pytest.mark.parametrize("skill", ["slow", "slow_say"])
def test_a_repeat_of_a_pending_task_is_pointed_to_its_answer(reach, server, skill, effect):
    connect(reach, server, timeout=1, concurrency=1, effect=effect)
    results = [reach.call(skill, TASK, caller=ANN) for _ in range(2)]
    assert reach.call("reach_read", {"handle": results[1].handle}, caller=BOB).error.kind == "rejected"
    server.release()
    assert all("go" in outcome(reach, each, caller=ANN).unwrap() for each in results)
    assert len(server.messages) == 1


def test_a_skill_that_was_quick_can_still_become_pending(reach, server):
    connect(reach, server, timeout=0.5)
    server.seconds = 0
    assert all(reach.call("slow_add", {"task": task}).ok for task in "ab")
    server.seconds = 60
    pending = reach.call("slow_add", TASK)
    server.release()
    assert (outcome(reach, pending).ok, server.effects) == (True, 3)


def test_a_card_in_the_form_of_version_0_3_is_read(reach, service):
    others = [{"url": "/old", "transport": "JSONRPC"}]
    service.on(CARD, {"url": "/grpc", "preferredTransport": "GRPC", "additionalInterfaces": others})
    said = {"kind": "message", "messageId": "m", "role": "agent", "parts": [{"kind": "data", "data": {"n": 1}}]}
    service.on("POST /old", {"jsonrpc": "2.0", "id": 1, "result": said})
    reach.add_target("plain", protocol="agent", endpoint=service.url)
    assert reach.call("plain", TASK).value == {"n": 1}
    assert service.requests[-1].json["method"] == "message/send"


def test_a_fallback_that_is_pending_has_a_handle(reach, server):
    connect(reach, server, timeout=0.3)

    @reach.tool(fallback="slow", retries=0)
    def quick(task: str):
        raise ConnectionRefusedError

    pending = reach.call("quick", TASK)
    server.release()
    assert outcome(reach, pending).ok
    until(lambda: not reach.unsettled())


def test_a_late_refusal_settles_the_write(reach, server):
    connect(reach, server, timeout=0.3)
    pending = reach.call("slow_refuse", TASK)
    server.release()
    assert outcome(reach, pending).error.kind == "rejected"
    until(lambda: not reach.unsettled())


def test_a_task_that_never_ends_is_cancelled_and_gives_up_its_slot(reach, server):
    connect(reach, server, timeout=0.3, deadline=10, task_timeout=0.6, concurrency=1)
    pending = reach.call("slow", TASK)
    until(lambda: server.cancelled)
    ended = outcome(reach, pending)
    assert (ended.error.kind, "task_timeout" in ended.text) == ("outcome_unknown", True)
    assert reach.call("say", TASK).ok


def test_a_pending_task_is_followed_through_an_outage(reach, server):
    connect(reach, server, timeout=0.3)
    pending = reach.call("slow_add", TASK)
    server.overloaded = True
    server.release()
    time.sleep(0.3)
    server.overloaded = False
    assert outcome(reach, pending).ok
    assert server.effects == 1


def test_a_task_that_its_agent_forgot_in_a_crash_stays_unknown_and_the_agent_is_used_again(reach, server):
    connect(reach, server, timeout=0.5)
    pending = reach.call("slow_add", TASK)
    server.stop()
    server.start()
    assert outcome(reach, pending).error.kind == "outcome_unknown"
    assert reach.call("slow_add", TASK).error.kind == "outcome_unknown"
    assert (len(reach.unsettled()), server.effects) == (1, 1)
    assert reach.call("say", TASK).ok


def test_a_plan_sends_one_agents_report_to_another(reach, server):
    async def summarise(context):
        return f"In short: {context.message.parts[1].text.splitlines()[-1][:13]}"

    server.own = summarise
    connect(reach, server)
    reach.add(create_agent(ScriptedModel(["Sales rose 4% in May, led by tea."]), name="analyst"))
    report = {"id": "report", "tool": "analyst", "args": {"task": "Report on sales"}}
    summary = {"id": "summary", "tool": "own", "args": {"task": "Sum this up", "data": "{{report}}"}}
    assert reach.run([report, summary]).results["summary"].value == "In short: Sales rose 4%"


def test_a_cycle_across_a2a_ends_at_the_depth_limit(server):
    with Reach(store="memory://", limits={"delegation_depth": 3}) as reach:

        async def hand_on(context):
            with delegated(context.message.metadata):
                return (await reach.acall("own", {"task": f"hop {len(server.messages)}"})).text

        server.own = hand_on
        connect(reach, server)
        assert "limits.delegation_depth is 3" in reach.call("own", TASK).text
    assert [message["metadata"]["reach"]["depth"] for message in server.messages] == [1, 2, 3]


def test_metadata_takes_scopes_away_and_gives_none(reach):
    reach.add(graph_of(lambda _: "refunded"), name="refund", scopes="orders:refund")
    for passed, caller, ok in [([], ANN, False), (["orders:refund"], BOB, False), (["orders:refund"], ANN, True)]:
        with delegated({"reach": {"depth": 1, "scopes": passed}}):
            assert reach.call("refund", TASK, caller=caller).ok is ok
    with pytest.raises(ReachError, match="depth"):
        delegated({"reach": {"depth": "deep"}})


def test_a_card_cannot_send_credentials_to_another_origin(reach, service):
    auth = {"type": "bearer", "token": "canary-7Q-token"}
    with Service() as other:
        service.on(CARD, card(f"{other.url}/rpc")).on("POST /rpc", saying({"text": "home"}))
        reach.add_target("plain", protocol="agent", endpoint=service.url, auth=auth)
        assert reach.call("plain", TASK).value == "home"
        assert other.requests == []
        other.on("GET /card", card(f"{other.url}/rpc"))
        reach.add_target("listed", protocol="agent", endpoint=service.url, card=f"{other.url}/card", auth=auth)
        assert reach.call("listed", TASK).value == "home"
        assert [(each.path, each.headers["Authorization"]) for each in other.requests] == [("/card", None)]


def test_tls_takes_an_authority(reach, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    with A2aServer(tls={"ssl_certfile": tmp_path / "server.pem"}) as server:
        connect(reach, server, tls={"ca": tmp_path / "ca.pem"})
        assert reach.call("echo", TASK).value == "go"


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ({"error": {"code": -32602, "message": "bad"}}, "rejected"),
        ({"error": {"code": -32603, "message": "broken"}}, "unavailable"),
        (Response(429), "rate_limited"),
        (DROP, "unavailable"),
        *((body, "invalid_result") for body in ("<html>", [], {"result": {}}, {"result": {"status": 3}})),
    ],
)
def test_each_bad_answer_has_its_kind(reach, service, answer, kind):
    service.on(CARD, card("/rpc")).on("POST /rpc", answer)
    reach.add_target("plain", protocol="agent", endpoint=service.url, effect="read", retries=0)
    assert reach.call("plain", TASK).error.kind == kind


def test_a_task_that_stops_for_credentials_may_have_done_a_part(reach, service):
    states = [
        {"result": {"id": "1", "status": {"state": f"TASK_STATE_{each}"}}} for each in ("WORKING", "AUTH_REQUIRED")
    ]
    service.on(CARD, card("/rpc")).on("POST /rpc", *states)
    reach.add_target("plain", protocol="agent", endpoint=service.url)
    result = reach.call("plain", TASK)
    assert (result.error.kind, "needs more credentials" in result.text) == ("outcome_unknown", True)


@pytest.mark.parametrize(("body", "cause"), [("<html>", "not an agent card"), (card("/", "GRPC"), "offers GRPC 1.0")])
def test_a_card_that_is_of_no_use_is_reported(reach, service, body, cause):
    service.on(CARD, body)
    reach.add_target("plain", protocol="agent", endpoint=service.url)
    assert cause in reach.health()["plain"]["error"]


def test_a_wrong_declaration_names_its_key(reach):
    with pytest.raises(ConfigError, match="endpoint: is required"):
        reach.add_target("plain", protocol="agent")


def test_a_model_reads_a_pending_answer_by_its_handle(reach, server, graph_way):
    def script(request):
        last = request.messages[-1]
        if last.type == "human":
            return tool_call("slow", {"task": "the answer"})
        server.release()
        if last.status == "error":
            time.sleep(0.1)
            return tool_call("reach_read", {"handle": last.response_metadata["reach"]["handle"]})
        return last.text

    connect(reach, server, timeout=0.3)
    state = graph_way.run(graph_way.graph(reach, script), {"messages": [("user", "go")]})
    assert "the answer" in state["messages"][-1].text
    assert len(server.messages) == 1
