"""Keeping a function's own `interrupt()`s apart from those of the calls that share its task.

A write that is replayed from the ledger does not reach its `interrupt()` again, so by position the next
function would get its answer.
"""

import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from langgraph.errors import GraphInterrupt, is_invalid_resume

from langchain_reach.adapters.scene import GraphScene
from langchain_reach.runtime.graph_config import RESUME, SCRATCHPAD, SEND


@asynccontextmanager
async def own_interrupts(scene: GraphScene, what: str) -> AsyncIterator[dict[str, Any]]:
    """Gives what to lay over `configurable` while the function runs."""
    name, questions = scene.replay_id(f"interrupts {what}"), scene.questions
    saved = await questions.answers(name) if scene.resuming else []
    answers = saved + (await questions.arrived(name, len(saved)) if scene.resuming else [])
    # What a graph inside the function asked last. It may have paused while another call's question was the one shown.
    inner = await questions.answers(f"{name} inner") if scene.resuming else []
    shared, send = scene.configurable[SCRATCHPAD], scene.configurable[SEND]
    asked = itertools.count()
    unanswered = False

    def count() -> int:
        nonlocal unanswered
        number = next(asked)
        unanswered = number >= len(answers)
        return number

    def unaddressed(consume: bool = False) -> Any:
        """An answer that names no question may be for a graph that the function runs, but not for the function."""
        return None if unanswered or not questions.is_pending(inner) else shared.get_null_resume(consume)

    keep = answers != saved
    try:
        yield {
            SCRATCHPAD: replace(shared, resume=list(answers), interrupt_counter=count, get_null_resume=unaddressed),
            SEND: lambda writes: send([write for write in writes if write[0] != RESUME]),
        }
    except Exception as error:
        keep = keep and not is_invalid_resume(error)
        if not isinstance(error, GraphInterrupt):
            raise
        if not unanswered:
            await questions.save(f"{name} inner", [each.id for each in error.args[0]])
            raise
        question = error.args[0][0]
        raise await questions.pause(scene.who, name, len(answers), question.value, question.response_schema) from None
    finally:
        if keep:
            await questions.save(name, answers)
