"""Kernels, bases and priors as people type them: "rbf + periodic(period=1) * rbf". Parsed, never evaluated."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from analytic import InputError
from analytic.inputs import refuse_unknown
from analytic.setups import Setup
from compare.studies.plain_data import kinds

_MAX_LENGTH, _MAX_PARTS = 2000, 30
_OTHER_NAMES = {"rq": "rational_quadratic", "poly": "polynomial"}
Argument = int | float | list["Argument"]
_LARGEST = 1e300
_GROUPS = {ast.Add: ("sum", "terms"), ast.Mult: ("product", "factors")}


@dataclass(frozen=True)
class Node:
    """A name with the arguments that were given, or a sum or product of ``parts``."""

    name: str
    arguments: dict[str, Argument] = field(default_factory=dict)
    parts: tuple["Node", ...] = ()

    @property
    def key(self) -> str:
        """What its class calls the parts."""
        return dict(_GROUPS.values())[self.name]

    def given_paths(self, prefix: str) -> Iterator[str]:
        """The path of each argument that was given, under ``prefix``."""
        yield from (f"{prefix}.{name}" for name in self.arguments)
        for i, part in enumerate(self.parts):
            yield from part.given_paths(f"{prefix}.{self.key}.{i}")


def parse(text: str, family: type[Setup]) -> Node:
    """The expression as a tree of names and numbers.

    Parameters
    ----------
    text
        What the user typed.
    family
        ``Kernel``, ``Basis`` or ``Prior``. Only kernels combine by + and *.

    Raises
    ------
    InputError
        For an unknown name, or anything but names, numbers and lists.

    Examples
    --------
    >>> from analytic.kernels import Kernel
    >>> list(parse("rbf + periodic(period=1)", Kernel).given_paths("kernel"))
    ['kernel.terms.1.period']
    """
    noun = family.__name__.lower()
    known = [name for name in kinds(family) if name not in ("sum", "product", "custom", "from_basis")]
    try:
        if len(text) > _MAX_LENGTH or text.count("+") + text.count("*") >= _MAX_PARTS:
            raise InputError(f"It is too long; the limit is {_MAX_PARTS} parts.")
        return _node(ast.parse(" ".join(text.lower().split()), mode="eval").body, known, noun == "kernel")
    except InputError as error:
        raise InputError(f'The {noun} "{text[:200]}": {error}') from None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f'The {noun} "{text[:200]}" cannot be read. Write name(argument=number, ...).') from None


def _node(tree: ast.expr, known: list[str], combines: bool) -> Node:
    match tree:
        case ast.BinOp(left=left, op=ast.Add() | ast.Mult() as op, right=right) if combines:
            name, parts = _GROUPS[type(op)][0], list[Node]()
            for side in _node(left, known, combines), _node(right, known, combines):
                parts += side.parts if side.name == name else [side]
            return Node(name, parts=tuple(parts))
        case ast.Name(id=name):
            refuse_unknown([_OTHER_NAMES.get(name, name)], known, "Unknown name")
            return Node(_OTHER_NAMES.get(name, name))
        case ast.Call(func=ast.Name() as function, args=[], keywords=keywords):
            return Node(_node(function, known, False).name, {str(k.arg): _literal(k.value) for k in keywords})
        case ast.Call(func=ast.Name()):
            raise InputError("Name each argument, as in periodic(period=1) or polynomial(degree=3).")
    raise InputError(f"{ast.unparse(tree)[:60]} is not allowed. Use {', '.join(known)}{', + and *' * combines}.")


def _literal(tree: ast.expr) -> Argument:
    match tree:
        case ast.Constant(value=int() | float() as number) if abs(number) < _LARGEST:
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as size)) if size < _LARGEST:
            return -size
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_literal(item) for item in items]
        case ast.Name(id="true" | "false" as word):
            return word == "true"
    raise InputError(f"An argument must be a number or a list of numbers, but got {ast.unparse(tree)[:60]}.")
