"""`reach demo`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from langchain_reach.cli import terminal
from langchain_reach.cli.conversation import Conversation, exit_code, questions
from langchain_reach.cli.options import AsJson
from langchain_reach.cli.terminal import say
from langchain_reach.core.errors import ReachError

if TYPE_CHECKING:
    from langchain_reach.demo import Shop
    from langchain_reach.demo.scenes import Scene


def demo(
    question: Annotated[str | None, typer.Argument(help="A question of your own. Needs --model.")] = None,
    model: Annotated[str | None, typer.Option(help="A real model, through OPENAI_API_KEY and OPENAI_BASE_URL.")] = None,
    as_json: AsJson = False,
) -> None:
    """Watch a team of agents use a shop that keeps failing."""
    if question is not None and not model:
        raise ReachError("The scripted model knows only its own questions. Add --model NAME to ask another.")
    file = sys.stderr if as_json else sys.stdout
    with terminal.progress("Starting"):
        from langchain_reach import Reach
        from langchain_reach.demo import running_shop, shop_config
        from langchain_reach.demo.scenes import CLERK, ORDER, SCENES, scripted_reply
        from langchain_reach.testing import ScriptedModel

    reports = []
    # The store is named here, so that the user's REACH_STORE gets nothing of the demo's.
    with running_shop() as shop, Reach.from_config(shop_config(shop), store="memory://") as reach:
        talk = Conversation(reach, model or ScriptedModel(scripted_reply), CLERK, file)
        say(f"A demo shop is running at {shop.url}, with faults switched on.", file=file)
        if not model:
            say(
                "The model is scripted: its plans are fixed, and its answers are built from the live results.",
                file=file,
            )
            say(("For a real one: reach demo --model NAME", "dim"), file=file)
        if model and (question is not None or terminal.is_interactive()):
            say((f"It has orders such as {ORDER}, users u1 to u5, and products such as KETTLE-1.", "dim"), file=file)
            for each in questions(question):
                shop.faults.clear()
                shop.faults.next("503", only="GET /")
                shop.faults.next("drop_after", only="POST /refunds")
                reports.append(talk.ask(each))
                say(("  answer ", "bold"), reports[-1]["answer"], file=file)
        else:
            reports = [_play(scene, talk, shop, file) for scene in SCENES]
    if as_json:
        terminal.print_json({"model": model or "scripted", "questions": reports})
    raise typer.Exit(max(map(exit_code, reports), default=0))


def _play(scene: "Scene", talk: Conversation, shop: "Shop", file: Any) -> dict[str, Any]:
    say((f"\n{scene.title}", "bold"), file=file)
    say(("  ask    ", "cyan"), scene.question, file=file)
    shop.faults.clear()
    for kind, request in scene.faults:
        shop.faults.next(kind, only=request)
    before = len(shop.requests)
    report = talk.ask(scene.question)
    say(("  answer ", "bold"), report["answer"], file=file)
    if scene.proof:
        rows = report["database"] = shop.query(scene.proof)
        writes = report["write_requests"] = sum(seen.method == "POST" for seen in shop.requests[before:])
        say(("  shop   ", "cyan"), f"write requests received: {writes}, rows in its database: {len(rows)}", file=file)
        for row in rows:
            say(f"         {terminal.brief(row, 200)}", file=file)
    return report
