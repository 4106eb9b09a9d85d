"""Rules between inputs, such as `skin + 0.5 <= web`. A rule is parsed and computed here, never run as code."""

import ast
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from metaeval_hydra.core.errors import InputError, one_of
from metaeval_hydra.core.inputs import Input, level_text

MAX_LENGTH = 1000
TOLERANCE = 1e-10  # of an equality, relative to the size of its terms

_ARITHMETIC: frozendict[type, Any] = frozendict(
    {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
)
_SIGNS: frozendict[type, float] = frozendict({ast.UAdd: 1.0, ast.USub: -1.0})
_COMPARISONS: frozendict[type, Any] = frozendict(
    {ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal}
    | {ast.Eq: np.equal, ast.NotEq: np.not_equal}
)
_HINTS: frozendict[type, str] = frozendict(
    {ast.BitXor: "Write a power as **.", ast.And: "Write two rules.", ast.Call: "Write a root as ** 0.5."}
)

# A step of a sum in postfix order: a number, an input's name, (a name, a level), or an operation.
type Step = float | str | tuple[str, str] | np.ufunc
type Values = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Rule:
    """One comparison, of `left` with `right`."""

    text: str
    left: tuple[Step, ...] = field(repr=False)
    right: tuple[Step, ...] = field(repr=False)
    comparison: np.ufunc = field(repr=False)

    @property
    def is_equality(self) -> bool:
        return self.comparison is np.equal

    @property
    def names(self) -> set[str]:
        steps = (*self.left, *self.right)
        return {step if isinstance(step, str) else step[0] for step in steps if isinstance(step, str | tuple)}

    def gap(self, values: Values) -> np.ndarray:
        """0 where an equality holds, and at most 0 where an inequality does."""
        with np.errstate(all="ignore"):
            gap = _computed(self.left, values)[0] - _computed(self.right, values)[0]
        if self.comparison is np.not_equal:
            return -np.abs(gap)
        return -gap if self.comparison in (np.greater, np.greater_equal) else gap

    def holds(self, values: Values) -> np.ndarray:
        with np.errstate(all="ignore"):
            (left, left_size), (right, right_size) = (
                _computed(side, values) for side in (self.left, self.right)
            )
            is_finite = np.isfinite(left - right)
            if self.is_equality:
                return is_finite & (np.abs(left - right) <= TOLERANCE * np.maximum(left_size, right_size))
        return is_finite & self.comparison(left, right)


def _computed(steps: tuple[Step, ...], values: Values) -> tuple[Any, Any]:
    """The value, and the size of the terms whose rounding it carries."""
    stack: list[tuple[Any, Any]] = []
    for step in steps:
        size = 0.0
        if isinstance(step, np.ufunc):
            (right, right_size), (left, left_size) = stack.pop(), stack.pop()
            value = step(left, right) * 1.0
            size = np.maximum(left_size, right_size) if step in (np.add, np.subtract) else 0.0
        elif isinstance(step, tuple):
            is_level = {each: level_text(each) == step[1] for each in set(values[step[0]])}
            value = np.array([is_level[each] for each in values[step[0]]], dtype=float)
        else:
            value = np.asarray(values[step], dtype=float) if isinstance(step, str) else step
        stack.append((value, np.maximum(size, np.abs(value))))
    return stack[0]


def parse_rules(entries: Any, inputs: Iterable[Input]) -> tuple[Rule, ...]:
    """From one text or a list. A name with spaces or signs stands between backticks."""
    texts = [entries] if isinstance(entries, str) else [] if entries is None else entries
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise InputError("Write rules as a list of comparisons, such as [skin + 0.5 <= web].")
    return tuple(rule for text in texts for rule in _Parser(text, inputs).rules())


class _Parser:
    def __init__(self, text: str, inputs: Iterable[Input]) -> None:
        self.text = text.strip()
        # Python reads names in this form.
        self.inputs = {unicodedata.normalize("NFKC", each.name): each for each in inputs}
        self.quoted: dict[str, str] = {}

    def rules(self) -> list[Rule]:
        if len(self.text) > MAX_LENGTH:
            raise InputError(f"A rule has {len(self.text):,} characters, and the limit is {MAX_LENGTH:,}.")
        source = re.sub(r"""("[^"]*"|'[^']*')|`([^`]*)`|\b(lambda|yield|class)\b""", self._quoted, self.text)
        try:
            tree = ast.parse(source.translate({0x2264: "<=", 0x2265: ">="}), mode="eval").body
        except SyntaxError, ValueError, RecursionError, MemoryError:
            raise self._refused(
                "cannot be read", "Write == for equality, and `backticks` round a name with spaces or signs."
            ) from None
        try:
            if not isinstance(tree, ast.Compare):
                self._steps(tree)
                raise self._refused("compares nothing", "Write it like skin + 0.5 <= web.")
            rules = [Rule(self.text, *sides) for sides in self._comparisons(tree)]
        except RecursionError, OverflowError:
            raise self._refused("is too deep, or holds too large a number", "Simplify it.") from None
        if not all(rule.names for rule in rules):
            raise InputError(f"The rule '{self.text}' names no input. Write it like skin + 0.5 <= web.")
        return rules

    def _quoted(self, match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        self.quoted[alias := f"_quoted_{len(self.quoted)}"] = match[2] or match[3] or ""
        return alias

    def _comparisons(self, node: ast.Compare) -> list[tuple[tuple[Step, ...], tuple[Step, ...], np.ufunc]]:
        found, operands = [], [node.left, *node.comparators]
        for left, operator, right in zip(operands, node.ops, operands[1:], strict=False):
            if type(operator) not in _COMPARISONS:
                raise self._not_arithmetic(node, operator)
            if (level := self._level(left, right) or self._level(right, left)) is None:
                found.append((self._steps(left), self._steps(right), _COMPARISONS[type(operator)]))
            elif isinstance(operator, ast.Eq | ast.NotEq):
                found.append(((level,), (0.5,), np.greater if isinstance(operator, ast.Eq) else np.less))
            else:
                raise self._refused("orders text", "Compare a level by == or !=.")
        return found

    def _level(self, name: ast.expr, level: ast.expr) -> tuple[str, str] | None:
        if not (isinstance(name, ast.Name) and isinstance(level, ast.Constant) and self._input(name).is_text):
            return None
        each = self._input(name)
        one_of(f"level of {each.name} in a rule:", level_text(level.value), map(level_text, each.levels))
        return each.name, level_text(level.value)

    def _steps(self, node: ast.expr) -> tuple[Step, ...]:
        match node:
            case ast.Constant(value=int() | float() as value):
                return (float(value),)
            case ast.Name() if (each := self._input(node)).is_text:
                raise self._refused(
                    f"computes with the text {each.name}", "Compare it with a 'level' in quotes."
                )
            case ast.Name():
                return (self._input(node).name,)
            case ast.UnaryOp(op=sign) if type(sign) in _SIGNS:
                return (*self._steps(node.operand), _SIGNS[type(sign)], np.multiply)
            case ast.BinOp(op=operator) if type(operator) in _ARITHMETIC:
                return (*self._steps(node.left), *self._steps(node.right), _ARITHMETIC[type(operator)])
            case ast.Compare():  # 1 where it holds, and 0 elsewhere
                parts = ((*left, *right, test, np.multiply) for left, right, test in self._comparisons(node))
                return (1.0, *(step for part in parts for step in part))
        raise self._not_arithmetic(node, getattr(node, "op", node))

    def _input(self, node: ast.Name) -> Input:
        name = unicodedata.normalize("NFKC", self.quoted.get(node.id, node.id))
        one_of("input in a rule:", name, self.inputs)
        return self.inputs[name]

    def _not_arithmetic(self, node: ast.expr, cause: ast.AST) -> InputError:
        return self._refused(
            f"holds {ast.unparse(node)[:60]} ({type(cause).__name__})",
            f"A rule takes only inputs, numbers, + - * / ** and comparisons. {_HINTS.get(type(cause), '')}".strip(),
        )

    def _refused(self, fault: str, fix: str) -> InputError:
        return InputError(f"The rule '{self.text}' {fault}. {fix}")
