"""One pass over a call's arguments that gives keys their real names and, if asked, repairs values."""

from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from langchain_reach.core.errors import did_you_mean
from langchain_reach.schemas.readings import Unclear, fits, only_reading
from langchain_reach.schemas.shapes import Shape
from langchain_reach.schemas.validation import Validator
from langchain_reach.schemas.wording import MOST_PROBLEMS, Path, listing

_MOST_COMPARISONS = 20_000


class Repair:
    """The input is never changed, and what needs no repair is returned as it is.

    Attributes:
        repairs: What was done, and where.
        refusals: Keys that must not be sent, with the reason.
        doubts: Why a value that is wrong was left alone.
    """

    def __init__(self, *, values: bool, depth: int) -> None:
        self._values = values
        self._depth = depth
        self._misspelt: dict[tuple[Shape, str], list[str]] = {}
        self._comparisons = 0
        self.repairs: list[tuple[Path, str]] = []
        self.refusals: dict[Path, str] = {}
        self.doubts: dict[Path, str] = {}

    def mend(self, shape: Shape, value: Any, path: Path = ()) -> Any:
        if len(path) > self._depth:
            return value
        if self._values and path and not fits(shape, value):
            try:
                reading = only_reading(shape, value, in_list=isinstance(path[-1], int))
            except Unclear as doubt:
                self.doubts[path] = str(doubt)
                return value
            if reading:
                value = reading.value
                self.repairs.append((path, reading.how))
        if type(value) is dict:
            return self._object(shape, value, path)
        if type(value) is list:
            result = value
            for index, item in enumerate(value):
                if self._needs_look(item) and (new := self.mend(shape.item(index), item, (*path, index))) is not item:
                    result = list(value) if result is value else result
                    result[index] = new
            return result
        return value

    def _needs_look(self, value: Any) -> bool:
        return self._values or type(value) is dict or type(value) is list

    def _object(self, shape: Shape, value: dict[str, Any], path: Path) -> dict[str, Any]:
        result, changed, declared = {}, False, shape.properties
        for key, item in value.items():
            name = key if key in declared else self._name(shape, key, value, path)
            if name != key and (name in value or name in result):
                self.refusals[*path, name] = "is given twice, under two spellings"
            new = self.mend(shape.child(name), item, (*path, name)) if self._needs_look(item) else item
            optional = new is None and self._values and name in declared and name not in shape.required
            if optional and not fits(shape.child(name), None):
                self.repairs.append(((*path, name), "left out a null for an optional argument"))
                changed = True
                continue
            result[name] = new
            changed = changed or name != key or new is not item
        return result if changed else value

    def _name(self, shape: Shape, key: str, given: dict[str, Any], path: Path) -> str:
        if key in shape.real_names:
            return shape.real_names[key]
        if (path and not shape.properties) or len(self.refusals) > MOST_PROBLEMS:
            return key
        extra = shape.open or any(_pattern(each).accepts(key) for each in shape.patterns)
        same = shape.spelt_like(key)
        # Where extras are asked for, another spelling is one of them, unless the call cannot do without it.
        if len(same) == 1 and (not extra or (self._values and same[0] in shape.required and same[0] not in given)):
            self.repairs.append(((*path, same[0]), f"corrected the name from {key!r}"))
            return same[0]
        if extra:
            return key
        if not path:
            known = [shape.aliases.get(name, name) for name in shape.properties]
            hint = did_you_mean(key[:100], known) or (
                f" Known: {listing(known)}." if known else " The tool takes none."
            )
            self.refusals[key,] = f"is not a known argument.{hint}"
        # Documents often list only some fields of an object, so inside an argument only a near miss is refused.
        elif near := same or [name for name in self._near(shape, key) if name not in given]:
            self.refusals[*path, key] = f"is not a known field. Did you mean {near[0]!r}?"
        return key

    def _near(self, shape: Shape, key: str) -> list[str]:
        if (shape, key) not in self._misspelt and self._comparisons < _MOST_COMPARISONS:
            self._comparisons += len(shape.properties)
            self._misspelt[shape, key] = get_close_matches(key[:100], shape.properties, cutoff=0.75)
        return self._misspelt.get((shape, key), [])


@lru_cache(maxsize=256)
def _pattern(pattern: str) -> Validator:
    return Validator({"pattern": pattern})
