"""Decimal arithmetic on an expression's syntax tree. Nothing is run as Python."""

import ast
import decimal
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from ...storage import AskdirError

# A result may have 100 digits before the point. One that does not end is shown to 28 digits.
DIGITS, SHOWN_DIGITS = 100, 28


def _quotient(a: Decimal, b: Decimal) -> Decimal:
    return (a / b).to_integral_value(decimal.ROUND_FLOOR)


def _remainder(a: Decimal, b: Decimal) -> Decimal:
    return a - b * _quotient(a, b)


def _rounded(value: Decimal, places: Decimal = Decimal(0)) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-places), decimal.ROUND_HALF_UP)


_OPERATORS: dict[type[ast.AST], Callable[..., Decimal]] = {
    ast.Add: Decimal.__add__,
    ast.Sub: Decimal.__sub__,
    ast.Mult: Decimal.__mul__,
    ast.Div: Decimal.__truediv__,
    ast.FloorDiv: _quotient,
    ast.Mod: _remainder,
    ast.Pow: Decimal.__pow__,
    ast.USub: Decimal.__neg__,
    ast.UAdd: Decimal.__pos__,
}
_FUNCTIONS: dict[str, Callable[..., Decimal]] = {
    "abs": Decimal.__abs__,
    "min": min,
    "max": max,
    "sqrt": Decimal.sqrt,
    "round": _rounded,
}
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", "\n": " "})


def calculate(expression: Annotated[str, Field(max_length=2000)]) -> str:
    """Exact arithmetic, such as round(19.99 * 3 / 7, 2)."""
    # A percent sign right after a number is a percentage, unless a number or a bracket follows it.
    source = re.sub(r"(?<![\d.])([\d.]+)%(?! *[\d(.])", r"(\1/100)", expression.translate(_SIGNS).strip())
    traps = [decimal.Overflow, decimal.Underflow, decimal.DivisionByZero, decimal.InvalidOperation]
    context = decimal.Context(prec=3 * DIGITS, Emax=DIGITS - 1, Emin=-DIGITS, traps=traps)
    try:
        with decimal.localcontext(context) as used:
            value = _value(ast.parse(source, mode="eval").body, source)
            if used.flags[decimal.Inexact]:
                used.prec = max(SHOWN_DIGITS, value.adjusted() + 7)
                return f"{value.normalize() + 0:f}"
            return f"{value + 0:f}"
    except (decimal.Overflow, decimal.Underflow):
        raise AskdirError(f"The result is too large or too small: the limit is {DIGITS} digits.") from None
    except ArithmeticError:
        raise AskdirError("The result is undefined, as after a division by zero.") from None
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        raise AskdirError(
            "That is not arithmetic. Use numbers without units or thousands separators, "
            f"+ - * / // % ** ( ) and {', '.join(_FUNCTIONS)}."
        ) from None


def _value(node: ast.AST, source: str) -> Decimal:
    match node:
        case ast.Constant(value=int() | float()) if not isinstance(node.value, bool):
            # From the digits as written, since Python has made a binary float of them.
            return +Decimal(source.encode()[node.col_offset : node.end_col_offset].decode())
        case ast.UnaryOp():
            return _OPERATORS[type(node.op)](_value(node.operand, source))
        case ast.BinOp():
            value = _OPERATORS[type(node.op)](_value(node.left, source), _value(node.right, source))
            if not value.is_finite():
                raise ZeroDivisionError
            return value
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            return _FUNCTIONS[name](*(_value(argument, source) for argument in node.args))
        case _:
            raise ValueError
