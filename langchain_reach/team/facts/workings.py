"""Whether a model's working, `figure = arithmetic`, really leads from known values to a figure in doubt."""

import ast
import operator
import re
from collections.abc import Mapping, Sequence, Set
from fractions import Fraction

from langchain_reach.team.facts.mentions import Number, mentions_in
from langchain_reach.team.facts.numerals import normalized

_UNIT_CONSTANTS = {7, 12, 24, 60, 100, 365, 1000, 1024, 3600}
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_SIGNS = str.maketrans("×x÷−", "**/-", "$€£¥`")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_ARITHMETIC = re.compile(r"[0-9.+\-*/() ]{1,200}")
_MOST_CHARS = 4_000
# Any number follows from a working that is long enough, if only as 1 + 1 + 1.
_MOST_OPERANDS, _MOST_CONSTANTS, _MOST_REPEATS = 8, 2, 2
_NUDGE = Fraction(1, 997)


def works_out(working: str, uses: Sequence[Number], held: Set[float]) -> bool:
    """`uses` are the places where the draft gives one figure. Only its first line counts, so guesses gain nothing."""
    for line in re.split(r"[\n;]", normalized(working[:_MOST_CHARS])):
        figure, *sides = re.split("[=≈]", line)
        if sides and [each.value for each in mentions_in(figure).numbers[-1:]] == [uses[0].value]:
            text = _THOUSANDS.sub("", sides[0].translate(_SIGNS)).strip().rstrip(".,。")
            try:
                return bool(_ARITHMETIC.fullmatch(text)) and _proves(ast.parse(text, mode="eval").body, uses, held)
            except (SyntaxError, ValueError, ZeroDivisionError):
                return False
    return False


def _proves(tree: ast.expr, uses: Sequence[Number], held: Set[float]) -> bool:
    result, operands = _value(tree, {}), _operands(tree)
    constants = [each for each in operands if each not in held]
    sums = [node for node in ast.walk(tree) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)]
    terms = [tree, *(side for node in sums for side in (node.left, node.right))]
    return (
        all(_comes_to(result, use) or (use.is_percent and _comes_to(result * 100, use)) for use in uses)
        and len(operands) <= _MOST_OPERANDS
        and max(map(operands.count, operands)) <= _MOST_REPEATS
        and len(constants) <= _MOST_CONSTANTS
        and set(constants) <= _UNIT_CONSTANTS
        and all(any(each in held for each in _operands(term)) for term in terms)  # a constant only scales a value
        and not any(_comes_to(Fraction(each), use) for each in operands for use in uses)  # or it is only restated
        # A value that cancels out is only there for show: 5 = 42 / 42 * 60 / 12.
        and all(_value(tree, {each: _NUDGE}) != result for each in operands)
    )


def _comes_to(result: Fraction, number: Number) -> bool:
    """Like the other checks, this does not see a figure's sign."""
    return abs(abs(result) - Fraction(str(number.value))) <= Fraction(str(number.slack))


def _operands(tree: ast.expr) -> list[float]:
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [value for value in values if isinstance(value, int | float)]


def _value(node: ast.expr, nudges: Mapping[float, Fraction]) -> Fraction:
    match node:
        case ast.Constant(int() | float() as number):
            return Fraction(str(number)) + nudges.get(number, 0)
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, nudges)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return Fraction(_OPERATORS[type(op)](_value(left, nudges), _value(right, nudges)))
    raise ValueError("not arithmetic")
