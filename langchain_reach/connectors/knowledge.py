"""A LangChain retriever as a read tool that keeps its sources."""

import sys
from functools import partial
from typing import Any

from langchain_reach.connectors.base import Attempt, Operation
from langchain_reach.connectors.function.binding import Binding, Work, origin_of
from langchain_reach.core.result import Reply
from langchain_reach.runtime import background

_DESCRIPTION = "Search the documents for passages about a question. Each comes with its source: cite it."
_QUERY = {"type": "string", "minLength": 1, "description": "What to look for, in plain words."}
_SCHEMA = {"type": "object", "properties": {"query": _QUERY}, "required": ["query"]}
_PASSAGE = {"source": {}, "content": {"type": "string"}, "metadata": {"type": "object"}}
_PASSAGES = {"type": "array", "items": {"type": "object", "properties": _PASSAGE}}
_SHORTEST_VECTOR = 64


def is_retriever(thing: Any) -> bool:
    module = sys.modules.get("langchain_core.retrievers")  # if it was never imported, nothing is one
    return module is not None and isinstance(_unwrapped(thing), module.BaseRetriever)


def retriever_operation(retriever: Any, name: str | None) -> Operation:
    name = name or _unwrapped(retriever).name
    binding = _Retriever(retriever, named=bool(name))
    return Operation(name or "search_knowledge", _DESCRIPTION, _SCHEMA, "read", _PASSAGES, binding)


def _unwrapped(thing: Any) -> Any:
    """What is inside `with_config`, `bind` and `configurable_fields`."""
    from langchain_core.runnables.base import RunnableBindingBase
    from langchain_core.runnables.configurable import DynamicRunnable

    if isinstance(thing, RunnableBindingBase):
        return _unwrapped(thing.bound)
    return _unwrapped(thing.default) if isinstance(thing, DynamicRunnable) else thing


class _Retriever(Binding):
    def __init__(self, retriever: Any, *, named: bool) -> None:
        from langchain_core.retrievers import BaseRetriever

        self._retriever = retriever
        kind = type(_unwrapped(retriever))
        # LangChain's stand-in for a missing async side uses the loop's few threads, which hung searches would fill.
        self._has_async = kind._aget_relevant_documents is not BaseRetriever._aget_relevant_documents
        # Two without a name must clash, and not replace each other.
        self.origin = origin_of(kind) if named else ("", str(id(retriever)))

    def prepare(self, attempt: Attempt) -> Work:
        is_async = self._has_async and not background.is_current()
        search = self._retriever.ainvoke if is_async else self._retriever.invoke
        return partial(search, attempt.args["query"], attempt.call.config), is_async

    def reply(self, attempt: Attempt, value: Any) -> Reply:
        documents = list(value)
        notes = () if documents else ("Nothing was found. Try other words.",)
        return Reply([_passage(each) for each in documents], artifact=documents, warnings=notes)


def _passage(document: Any) -> dict[str, Any]:
    metadata = {key: value for key, value in document.metadata.items() if not _is_vector(value)}
    source = metadata.pop("source", None) or metadata.pop("url", None) or document.id
    return {"source": source, "content": document.page_content} | ({"metadata": metadata} if metadata else {})


def _is_vector(value: Any) -> bool:
    """Some stores hand back each document's embedding, which would crowd out the passages."""
    is_list = isinstance(value, list) or getattr(value, "ndim", 0) == 1
    return is_list and len(value) >= _SHORTEST_VECTOR and type(value[0]).__name__.startswith("float")
