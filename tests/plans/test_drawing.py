from xml.etree import ElementTree

from langchain_reach import Plan, Reach, ToolFailure
from tests.support.markup import MARKUP, Page


def drawn(steps):
    return Plan(steps=steps)._repr_mimebundle_()


def states(source):
    svg = ElementTree.fromstring(source[source.index("<svg") : source.index("</svg>") + 6])
    return {box.find("text/tspan").text: box.findall("text")[1].text for box in svg.iter("g")}


def test_each_step_has_a_box_and_each_use_of_a_result_an_arrow():
    page = Page(
        drawn(
            [
                {"id": "a", "tool": "one"},
                {"id": "b", "tool": "two", "for_each": "{{a.rows}}", "args": {"id": "{{item.id}}"}},
                {"id": "c", "judge": "Is {{a}} fine?", "when": {"left": "{{b.0}}", "op": "<", "right": 3}},
            ]
        )["text/html"]
    )
    assert (page.tags.count("rect"), page.tags.count("path")) == (3, 3)
    assert all(text in page.text for text in ("two(id)", "for each of {{a.rows}}", "judge: Is", "when {{b.0}} < 3"))


def test_a_plan_that_would_fail_its_check_is_drawn_too():
    steps = [{"id": "a", "tool": "t", "args": {"x": "{{b}} {{gone}}"}}, {"id": "b", "tool": "t", "for_each": "{{a}}"}]
    assert Page(drawn(steps)["text/html"]).tags.count("path") == 2
    assert drawn([])["text/plain"] == "Plan of 0 steps"


def test_text_stays_text_and_arguments_are_not_shown():
    when = {"left": MARKUP, "op": "==", "right": 1}
    bundle = drawn([{"id": "a", "tool": MARKUP, "args": {"pin": "9137-2205"}, "when": when}])
    page = Page(bundle["text/html"])
    assert not {"script", "img"} & set(page.tags)
    assert page.text.count(MARKUP) == 2
    assert "9137-2205" not in str(bundle)


def test_a_long_plan_is_cut_short():
    bundle = drawn([{"id": f"s{n}", "tool": "t" * 5000, "for_each": list(range(1000))} for n in range(100)])
    assert all("100 steps, of which the first 30 are shown" in each for each in bundle.values())
    assert len(str(bundle)) < 40_000


def test_an_outcome_shows_what_became_of_each_step():
    def refuse():
        raise ToolFailure("rejected", MARKUP)

    with Reach(store="memory://") as reach:
        reach.add(lambda: [{"n": n} for n in range(50_000)], name="rows", description="Rows.", effect="read")
        reach.add(lambda: "sent", name="send", description="Send.")
        reach.add(lambda: "held", name="hold", description="Hold.", undo={"tool": "send"})
        reach.add(refuse, description="Refuse.")
        tools = {"a": "rows", "b": "send", "c": "hold", "d": "refuse", "e": "send"}
        outcome = reach.run({"atomic": True, "steps": [{"id": id, "tool": tool} for id, tool in tools.items()]})
    source = outcome._repr_html_()
    assert states(source) == {"a": "ok", "b": "not undone", "c": "undone", "d": "rejected", "e": "not run"}
    assert MARKUP in Page(source).text
    assert len(source) < 10_000
    assert len(repr(outcome)) < 2000
