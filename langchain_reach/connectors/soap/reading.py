"""Elements as data. Services drift from their WSDL, so what it does not foresee is kept, in any order."""

from typing import Any

from langchain_reach.connectors.soap.layouts import TYPE_KEY, Group, Layout, Layouts, Member
from langchain_reach.connectors.soap.parsing import ENCODING, XSI, Node, local, qualified
from langchain_reach.connectors.soap.scalars import Scalar

_TYPE, _NIL, _ARRAY = f"{{{XSI}}}type", f"{{{XSI}}}nil", f"{{{ENCODING}}}arrayType"
_PLUMBING = (f"{{{XSI}}}", "{http://schemas.xmlsoap.org/soap/", "{http://www.w3.org/2003/05/soap-")
_UNKNOWN = Layout(Group([]), is_open=True)
_MOST_REPEATS = 100_000


class Reader:
    """Reads one reply. Raises `ValueError`, or `RecursionError` if it is too deep.

    Args:
        body: Where SOAP encoding keeps the values that other elements refer to.
    """

    def __init__(self, layouts: Layouts, body: Node) -> None:
        self._layouts = layouts
        self._shared = {f"#{node.get('id')}": node for node in body[1:] if node.get("id")}
        self._seen: set[Node] = set()
        self._repeated = 0

    def value(self, node: Node, kind: Layout | Scalar | None) -> Any:
        declared = kind
        if node.keys():
            node = self._resolved(node)
            if node.get(_NIL) in {"true", "1"}:
                return None
            if stated := node.get(_TYPE):
                found = self._layouts.named(qualified(node, stated))
                kind = kind if isinstance(kind, Layout) and kind.item is not None else found or kind
        if isinstance(kind, Scalar) and not len(node):
            return kind.read(node.text or "")
        layout = kind if isinstance(kind, Layout) else _UNKNOWN
        if layout.item is not None or node.get(_ARRAY):
            return [self.value(child, self._layouts.of(layout.item)) for child in node]
        data = self._object(node, layout)
        if layout is _UNKNOWN and data.keys() <= {"value"} and not len(node):
            return node.text or ""
        if isinstance(declared, Layout) and layout.name and layout.name != declared.name:
            data[TYPE_KEY] = local(layout.name)
        return data

    def _resolved(self, node: Node) -> Node:
        shared = self._shared.get(node.get("href"))
        if shared is None:
            return node
        if shared in self._seen:
            # A few references to references can stand for billions of values.
            self._repeated += sum(1 + len(inner.text or "") // 100 for inner in shared.iter())
            if self._repeated > _MOST_REPEATS:
                raise ValueError("its references repeat too many values")
        self._seen.add(shared)
        return shared

    def _object(self, node: Node, layout: Layout) -> dict[str, Any]:
        data: dict[str, Any] = {}
        others: dict[str, list[Any]] = {}
        for child in node:
            if not self._place(child, layout, data):
                others.setdefault(local(child.tag), []).append(self.value(child, None))
        for member in layout.content.members:
            if member.most > 1:
                data.setdefault(member.key, [])
        if layout.text:
            data[layout.text.key] = self._scalar(layout.text, node.text or "")
        elif text := "".join([node.text or "", *(child.tail or "" for child in node)]).strip():
            others.setdefault("value", []).append(text)
        for name, text in node.items():
            if attribute := next((one for one in layout.attributes if one.tag == name), None):
                data[attribute.key] = self._scalar(attribute, text)
            elif not name.startswith(_PLUMBING) and not (name == "id" and node in self._seen):
                others.setdefault(local(name), []).append(text)
        for key, values in others.items():
            values = [data[key], *values] if key in data else values
            data[key] = values[0] if len(values) == 1 else values
        return data

    def _scalar(self, member: Member, text: str) -> Any:
        kind = self._layouts.of(member.kind)
        return kind.read(text) if isinstance(kind, Scalar) else text

    def _place(self, child: Node, layout: Layout, data: dict[str, Any]) -> bool:
        """False if the layout has no room for this element."""
        for member in layout.places.get(local(child.tag), ()):
            if member.tag is None:
                items = data.setdefault(member.key, [])
                if not (items and _continues(child, member.kind, items[-1])):
                    items.append({})
                return self._place(child, member.kind, items[-1])
            if member.most > 1:
                data.setdefault(member.key, []).append(self.value(child, self._layouts.of(member.kind)))
                return True
            if member.key not in data:
                data[member.key] = self.value(child, self._layouts.of(member.kind))
                return True
        return False


def _continues(child: Node, layout: Layout, item: dict[str, Any]) -> bool:
    """Whether an element belongs to the same round of a repeated group as those before it."""
    members = layout.places[local(child.tag)]
    group = layout.content
    while len(group.parts) == 1 and isinstance(group.parts[0], Group):
        group = group.parts[0]
    for part in group.parts if group.is_choice else [group]:
        if item.keys() <= set(part.keys):
            last = max(map(part.keys.index, item))
            if any(one.key in part.keys[last + (one.most == 1) :] for one in members):
                return True
    return False
