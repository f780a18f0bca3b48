"""Rewriting assertions so that each notes its call and its two sides. `__probe__` is in python_child.py."""

import ast
import builtins
import re

# What a comparison expects of its left side, and of its right.
_EXPECTS: dict[type[ast.cmpop], tuple[str, str]] = {
    ast.Eq: ("", ""),
    ast.Is: ("", ""),
    ast.NotEq: ("anything but ", "anything but "),
    ast.IsNot: ("anything but ", "anything but "),
    ast.Lt: ("less than ", "more than "),
    ast.LtE: ("at most ", "at least "),
    ast.Gt: ("more than ", "less than "),
    ast.GtE: ("at least ", "at most "),
    ast.In: ("a value in ", "a value containing "),
    ast.NotIn: ("a value not in ", "a value without "),
}
# The same for functions that compare their first two arguments.
_COMPARERS = {
    r"assert(List|Dict|Set|Tuple|Sequence)?Equal|array_equal": ("", ""),
    r"assertAlmostEqual|isclose|allclose": ("about ", "about "),
    r"isinstance|assertIsInstance": ("an instance of ", "the class of "),
}
_TRUTHS = {"assertTrue": "a true value", "assertFalse": "a false value", "assertIsNone": "None"}


class Probing(ast.NodeTransformer):
    """Also passes what calls return through `honest`."""

    def __init__(self, entry_point: str | None) -> None:
        self.entry_point = entry_point
        self._results: dict[str, ast.expr] = {}
        """The call behind each variable such as `result`, which says more in a finding than the variable does."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self._results = self._results, {}
        self.generic_visit(node)
        self._results = outer
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Store):
            self._results.pop(node.id, None)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        value = ast.parse(ast.unparse(node.value), mode="eval").body if isinstance(node.value, ast.Call) else None
        self.generic_visit(node)
        if value and isinstance(target := node.targets[0], ast.Name):
            self._results[target.id] = value
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        own = isinstance(node.func, ast.Attribute) and ast.unparse(node.func.value) == "__probe__"
        builtin = isinstance(node.func, ast.Name) and hasattr(builtins, node.func.id)
        return node if own or builtin else through("honest", node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        call = node.value
        if isinstance(call, ast.Call) and (name := last_name(call)).startswith("assert"):
            if expects := _compared_by(call):
                heading, call.args[:2] = self._compare(call.args[:2], expects)
                return within(heading, node)
            if name in _TRUTHS and call.args:
                heading, call.args[0] = self._expect(call.args[0], _TRUTHS[name])
                return within(heading, node)
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        test = node.test
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            return ast.If(ast.Constant(True), [self.visit(ast.Assert(part, node.msg)) for part in test.values], [])
        if isinstance(test, ast.Compare) and len(test.ops) == 1:
            sides = [test.left, *test.comparators]
            heading, (test.left, *test.comparators) = self._compare(sides, _EXPECTS[type(test.ops[0])])
        elif isinstance(test, ast.Call) and (expects := _compared_by(test)):
            heading, test.args[:2] = self._compare(test.args[:2], expects)
        elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            heading, test.operand = self._expect(test.operand, "a false value")
        else:
            heading, node.test = self._expect(test, "a true value")
        if isinstance(node.msg, ast.Constant | ast.JoinedStr):
            node.msg = through("message", node.msg)
        return within(heading, node)

    def _expect(self, actual: ast.expr, expected: str) -> tuple[str, ast.expr]:
        return self._heading(actual, "", expected), through("actual", self.visit(actual))

    def _compare(self, sides: list[ast.expr], expects: tuple[str, str]) -> tuple[str, list[ast.expr]]:
        side = int(self._relevance(sides[1]) > self._relevance(sides[0]))
        heading = self._heading(sides[side], expects[side], ast.unparse(sides[1 - side]))
        roles = ("expected", "actual") if side else ("actual", "expected")
        return heading, [through(role, self.visit(each)) for role, each in zip(roles, sides, strict=True)]

    def _relevance(self, side: ast.expr) -> tuple[bool, bool]:
        names = {node.id for node in ast.walk(self._origin(side)) if isinstance(node, ast.Name)}
        return bool(names & {self.entry_point, "candidate"}), bool(names)

    def _origin(self, side: ast.expr) -> ast.expr:
        return self._results.get(side.id, side) if isinstance(side, ast.Name) else side

    def _heading(self, actual: ast.expr, relation: str, expected: str) -> str:
        source = self._origin(actual)
        call = readable(ast.unparse(source), self.entry_point)
        if source is not actual:
            call = f"{ast.unparse(actual)} from {call}"
        names = {node.id for node in ast.walk(source) if isinstance(node, ast.Name) and node is not actual}
        return f"__probe__.assertion({call!r}, {relation!r}, {expected!r}, {sorted(names - {'self', '__probe__'})!r})"


def _compared_by(call: ast.Call) -> tuple[str, str] | None:
    if len(call.args) < 2 or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    return next((expects for names, expects in _COMPARERS.items() if re.fullmatch(names, last_name(call))), None)


def last_name(node: ast.expr) -> str:
    """The `c` of `a.b.c` or of `a.b.c(...)`."""
    return ast.unparse(node.func if isinstance(node, ast.Call) else node).rpartition(".")[2]


def readable(text: str, entry_point: str | None) -> str:
    return text.replace("candidate(", f"{entry_point}(") if entry_point else text


def through(method: str, value: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name("__probe__", ast.Load()), method), [value], [])


def within(manager: str, statement: ast.stmt) -> ast.stmt:
    return ast.With([ast.withitem(ast.parse(manager, mode="eval").body)], [statement])
