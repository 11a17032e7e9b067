"""JMESPath expressions over JSON data, for `select`, `success` and `verify`."""

import re
import secrets
from decimal import DecimalException
from functools import lru_cache
from typing import Any

import jmespath
from jmespath.exceptions import IncompleteExpressionError, JMESPathTypeError, ParseError

from langchain_reach.schemas.encoding import dumps, loads
from langchain_reach.schemas.interpreter import Interpreter
from langchain_reach.schemas.sketch import sketch

_LONGEST = 10_000
_QUOTED = re.compile(r"""(['"`])((?:\\.|(?!\1)[^\\])*+)(\1?)""", re.DOTALL)
_SPELLING = "Write numbers in backticks, text in single quotes and unusual keys in double quotes: "
_EXAMPLE = """[?id==`7` && "unit name"=='kg']"""


def evaluate(expression: str, data: Any) -> Any:
    """What the expression selects from the output of `to_data`.

    Numbers are compared and summed as they are written, so 0.1 and 0.2 make 0.3. Time and memory are bounded in
    proportion to the data.

    Raises:
        ValueError: The expression is not valid, does not suit the data, or asks for too much.
    """
    try:
        tree, grows = _compiled(expression)
        interpreter = Interpreter(data)
        result = interpreter.visit(tree, data)
        if grows:
            interpreter.spend_on(result, times=3)
        return result
    except JMESPathTypeError as error:
        wanted = " or ".join(error.expected_types).replace("array-", "array of ")
        found = "an &expression" if error.actual_type == "expref" else dumps(sketch(error.current_value, 60))
        cause = f"{error.function_name}() needs {wanted} but met {found}"
    except RecursionError:
        cause = "it is nested too deeply"
    except (DecimalException, OverflowError):
        cause = "a number is too large to work with exactly"
    except TypeError:
        cause = "it orders values of different types"
    except ValueError as error:
        cause = str(error)[:300]
    raise ValueError(f"The expression {dumps(sketch(expression, 200))} failed: {cause}.")


def holds(expression: str, data: Any) -> bool:
    """Whether a test passes. It fails on false, null, an empty text, list or object, and on the number 0.

    JMESPath itself counts 0 as true. But a test such as `rows_changed` or `length(refunds)` that gives 0 has found
    nothing, and must not confirm a write. Where 0 means success, say so: ``code == `0` ``. Within an expression,
    `!`, `&&`, `||` and filters keep JMESPath's rule.
    """
    return bool(evaluate(expression, data))


@lru_cache(maxsize=512)
def _compiled(expression: str) -> tuple[Any, bool]:
    """The syntax tree, and whether its result can be larger than the data."""
    if len(expression) > _LONGEST:
        raise ValueError(f"it is longer than {_LONGEST:,} characters")

    # The parser would round a literal's numbers, so it is given a mark in the place of each literal.
    literals: dict[str, Any] = {}

    def mark(quoted: re.Match[str]) -> str:
        if quoted[1] != "`" or not quoted[3]:
            return quoted[0]
        name, text = secrets.token_hex(12), quoted[2].replace("\\`", "`")
        try:
            literals[name] = loads(text)
        except ValueError:
            if text.lstrip().startswith(("[", "{", "'", '"')):
                raise ValueError(f"a literal in backticks is not JSON. {_SPELLING}{_EXAMPLE}") from None
            literals[name] = text.strip()  # JMESPath's older spelling of text: `paid`.
        return f"'{name}'"

    grows = False

    def restored(node: Any, parent: str) -> Any:
        nonlocal grows
        if not isinstance(node, dict):
            return node
        kind = node["type"]
        if kind == "expref" and parent not in ("map", "sort_by", "min_by", "max_by"):
            raise ValueError("& belongs only in map(), sort_by(), min_by() and max_by()")
        grows = grows or kind.startswith("multi_select") or (kind == "literal" and parent != "comparator")
        here = node["value"] if kind == "function_expression" else kind
        node = {**node, "children": [restored(child, here) for child in node["children"]]}
        if kind == "literal" and isinstance(node["value"], str):
            node["value"] = literals.get(node["value"], node["value"])
        return node

    try:
        tree = restored(jmespath.compile(_QUOTED.sub(mark, expression)).parsed, "")
    except IncompleteExpressionError:
        raise ValueError("it ends too early") from None
    except ParseError as error:
        near = "a literal" if error.token_value in literals else dumps(sketch(error.token_value, 40))
        raise ValueError(f"it is not JMESPath at {near}. {_SPELLING}{_EXAMPLE}") from None
    return tree, grows


def step(key: str | int) -> str:
    """The expression that picks one key or one index."""
    if isinstance(key, int):
        return f"[{key}]"
    return key if key.isascii() and key.isidentifier() else dumps(key)
