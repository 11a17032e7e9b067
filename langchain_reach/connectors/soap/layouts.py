"""zeep's types, laid out as JSON objects. The schema, the writer and the reader all follow these."""

from dataclasses import dataclass, field
from math import inf
from typing import Any

from zeep import xsd
from zeep.xsd.elements.indicators import Group as NamedGroup

from langchain_reach.connectors.soap.notes import Notes
from langchain_reach.connectors.soap.parsing import local
from langchain_reach.connectors.soap.scalars import Scalar

TYPE_KEY = "xsi_type"


@dataclass(eq=False)
class Member:
    """An element, an attribute, an element's own text, or a repeated group of elements.

    Attributes:
        tag: None for text and for a group.
        kind: zeep's type, or a group's `Layout`.
    """

    key: str
    tag: str | None
    kind: Any
    least: int = 1
    most: float = 1
    nillable: bool = False

    @property
    def keys(self) -> list[str]:
        return [self.key]


@dataclass(eq=False)
class Group:
    """Members in their order, or a choice of one."""

    parts: list["Member | Group"]
    is_choice: bool = False
    least: int = 1

    def __post_init__(self) -> None:
        self.members: list[Member] = [one for part in self.parts for one in getattr(part, "members", [part])]
        self.keys = list(dict.fromkeys(member.key for member in self.members))


@dataclass(eq=False)
class Layout:
    """A complex type.

    Attributes:
        is_open: Whether it takes elements that it does not list.
        item: The type of the items, if it is a SOAP-encoded array.
        places: The members that an element of each local name may belong to.
    """

    content: Group
    name: str | None = None
    attributes: list[Member] = field(default_factory=list)
    text: Member | None = None
    is_open: bool = False
    item: Any = None

    def __post_init__(self) -> None:
        self.members = [*self.content.members, *filter(None, [self.text]), *self.attributes]
        self.keys = {member.key for member in self.members}
        self.places: dict[str, list[Member]] = {}
        for member in self.content.members:
            for name in [local(member.tag)] if member.tag else member.kind.places:
                self.places.setdefault(name, []).append(member)


class Layouts:
    """Lays out each type of one WSDL on first use, so a type may contain itself."""

    def __init__(self, types: Any, notes: Notes) -> None:
        self._types, self._notes = types, notes
        self._made: dict[int, tuple[Any, Layout | Scalar | None]] = {}

    def of(self, kind: Any) -> Layout | Scalar | None:
        """None for a type that may hold anything."""
        if isinstance(kind, Layout):
            return kind
        if id(kind) not in self._made:
            self._made[id(kind)] = kind, self._make(kind)  # holding the type keeps its id its own
        return self._made[id(kind)][1]

    def named(self, name: str) -> Layout | Scalar | None:
        try:
            return self.of(self._types.get_type(name))
        except Exception:  # zeep has several ways to say that there is none
            return None

    def variants(self, layout: Layout) -> dict[str, Layout]:
        """The types that may be sent for this one, by their local names. Empty if nothing derives from it."""
        names = [layout.name] if layout.name in self._notes.derived else []
        for name in names:
            names += [other for other in self._notes.derived.get(name or "", ()) if other not in names]
        found = {local(name): self.named(name) for name in names if name and name not in self._notes.abstract}
        return {name: variant for name, variant in found.items() if isinstance(variant, Layout)}

    def _make(self, kind: Any) -> Layout | Scalar | None:
        if isinstance(kind, xsd.AnySimpleType):
            return Scalar(kind, self._notes.facets(kind))
        if not isinstance(kind, xsd.ComplexType):
            return None
        name = kind.qname.text if kind.is_global and kind.qname else None
        content: Any = kind._element
        if kind._array_type:
            listed = [element.type for _, element in getattr(content, "elements", ())]
            return Layout(Group([]), name, item=kind._array_type.array_type or (*listed, xsd.AnyType)[0])
        walk = _Walk()
        has_text = isinstance(content, xsd.Element) and isinstance(content.type, xsd.AnySimpleType)
        group = walk.group(content) if content and not isinstance(content, xsd.Element) else Group([])
        text = Member(walk.key("value"), None, content.type) if has_text else None
        attributes = [
            Member(walk.key(attribute.name), attribute.qname.text, attribute.type, int(attribute.required))
            for _, attribute in kind.attributes
            if attribute.name
        ]
        return Layout(group, name, attributes, text, walk.is_open)


class _Walk:
    """Gives the members of one object their keys."""

    def __init__(self) -> None:
        self.is_open = False
        self._taken: set[str] = set()

    def key(self, name: str) -> str:
        key, number = name, 1
        while key in self._taken:
            number += 1
            key = f"{name}_{number}"
        self._taken.add(key)
        return key

    def group(self, particle: Any) -> Group:
        return Group(self._parts([particle]))

    def _parts(self, particles: Any) -> list[Member | Group]:
        return [part for particle in particles if (part := self._part(particle))]

    def _part(self, particle: Any) -> Member | Group | None:
        if isinstance(particle, xsd.Any):
            self.is_open = True
            return None
        most = inf if particle.max_occurs == "unbounded" else int(particle.max_occurs)
        least = int(particle.min_occurs)
        if not most:
            return None
        if isinstance(particle, xsd.Element):
            key = self.key(particle.attr_name)
            return Member(key, particle.qname.text, particle.type, least, most, particle.nillable)
        children = [particle.child] if isinstance(particle, NamedGroup) else list(particle)
        walk = self if most == 1 or len(children) == 1 else _Walk()
        group = walk._choice(children, least) if isinstance(particle, xsd.Choice) else Group(walk._parts(children))
        if most == 1 or not group.members:
            self.is_open |= walk.is_open
            group.least = min(group.least, least)
            return group
        if walk is self and len(group.members) == 1:
            (only,) = group.members
            only.least, only.most = only.least * least, only.most * most
            return only
        group.least = 1
        self._taken -= set(group.keys) if walk is self else set()
        return Member(self.key("items"), None, Layout(group), least, most)

    def _choice(self, children: list[Any], least: int) -> Group:
        before, after, branches = self._taken, set(self._taken), list[Member | Group]()
        for child in children:
            self._taken = set(before)  # branches exclude each other, so they share keys
            if branch := self._part(child):
                branch.least = max(branch.least, 1)
                branches.append(branch)
            after |= self._taken
        self._taken = after
        return Group(branches, is_choice=True, least=least if len(branches) == len(children) else 0)
