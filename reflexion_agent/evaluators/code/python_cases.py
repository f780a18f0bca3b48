"""Rewriting Python tests so that each one reports itself. `__probe__` is the `Probe` in python_child.py."""

import ast
import builtins
import re

Function = ast.FunctionDef | ast.AsyncFunctionDef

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


class Cases:
    """Numbers the tests of one run. `names[n]` is what a finding calls test n."""

    def __init__(self, entry_point: str | None) -> None:
        self.entry_point = entry_point
        self.names: list[str] = []

    def add(self, source: str, origin: str) -> str:
        """The source, rewritten to run every test in it."""
        self._origin = origin
        module = ast.parse(source)
        body = [statement for node in module.body for statement in _unguarded(node)]
        self._asserting = {node.name for node in ast.walk(module) if isinstance(node, Function) and _asserts(node)}
        check = next((node for node in body if isinstance(node, ast.FunctionDef) and node.name == "check"), None)
        if check and len(check.args.args) == 1 and self._is_suite(body):
            check.body = self._numbered(check.body)
            self._asserting.discard("check")
            if not any(_called(node) == "check" for node in body):
                body += ast.parse(f"check({self.entry_point})").body
        calls = [statement for node in body for statement in _test_calls(node)]
        already = {node.name for node in body if isinstance(node, Function) and node.name.startswith("test")}
        module.body = self._numbered([node for node in body if _called(node) not in already])
        module.body += [self._case(call) for call in calls]
        return ast.unparse(ast.fix_missing_locations(_Probing(self.entry_point).visit(module)))

    def _is_suite(self, body: list[ast.stmt]) -> bool:
        """Whether `check` is HumanEval's `check(candidate)`, which nothing calls, and not the tests' own helper."""
        if any(isinstance(node, ast.Name) and node.id == "check" for each in body for node in ast.walk(each)):
            return self.entry_point is not None and any(ast.unparse(n) == f"check({self.entry_point})" for n in body)
        if self.entry_point is None:
            raise ValueError("Tests written as check(candidate) need entry_point=, the name of the function to test.")
        return True

    def _numbered(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return [self._case(node) if self._is_test(node) else node for node in body]

    def _is_test(self, node: ast.stmt) -> bool:
        if isinstance(node, Function | ast.ClassDef):
            return False
        return _asserts(node) or any(_name_of(call) in self._asserting for call in _calls(node))

    def _case(self, statement: ast.stmt) -> ast.stmt:
        text = ast.unparse(statement.test if isinstance(statement, ast.Assert) else statement).split("\n")[0]
        text = re.sub(r"^__probe__\.run\((\w+), '(\w+)'\)", r"\1.\2", text)
        self.names.append(f"{self._origin} {_readable(text, self.entry_point)}")
        return _within(f"__probe__.case({len(self.names) - 1}, {self._origin!r})", statement)


class _Probing(ast.NodeTransformer):
    """Makes each assertion note its two sides, and passes what calls return through `honest`."""

    def __init__(self, entry_point: str | None) -> None:
        self.entry_point = entry_point

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        own = isinstance(node.func, ast.Attribute) and ast.unparse(node.func.value) == "__probe__"
        builtin = isinstance(node.func, ast.Name) and hasattr(builtins, node.func.id)
        return node if own or builtin else _through("honest", node)

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        test = node.test
        if isinstance(test, ast.Compare) and len(test.ops) == 1:
            sides = [test.left, test.comparators[0]]
            side = int(self._relevance(sides[1]) > self._relevance(sides[0]))
            actual, relation, expected = sides[side], _EXPECTS[type(test.ops[0])][side], ast.unparse(sides[1 - side])
            heading = self._heading(actual, relation, expected)
            roles = ("expected", "actual") if side else ("actual", "expected")
            test.left = _through(roles[0], self.visit(sides[0]))
            test.comparators = [_through(roles[1], self.visit(sides[1]))]
        elif isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            heading = self._heading(test.operand, "", "a false value")
            test.operand = _through("actual", self.visit(test.operand))
        else:
            heading = self._heading(test, "", "a true value")
            node.test = _through("actual", self.visit(test))
        return _within(heading, node)

    def _relevance(self, side: ast.expr) -> tuple[bool, bool]:
        names = {node.id for node in ast.walk(side) if isinstance(node, ast.Name)}
        return bool(names & {self.entry_point, "candidate"}), bool(names)

    def _heading(self, actual: ast.expr, relation: str, expected: str) -> str:
        call = _readable(ast.unparse(actual), self.entry_point)
        names = [node.id for node in ast.walk(actual) if isinstance(node, ast.Name) and node is not actual]
        return f"__probe__.assertion({call!r}, {relation!r}, {expected!r}, {sorted(set(names))!r})"


def _unguarded(node: ast.stmt) -> list[ast.stmt]:
    """What stands under `if __name__ == "__main__"` is run like the rest, less any call of a test runner."""
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"):
        return [node]
    return [each for each in node.body if not {"unittest.main", "pytest.main"} & set(map(_name_of, _calls(each)))]


def _test_calls(node: ast.stmt) -> list[ast.stmt]:
    """The statements that run a test function, or each test method of a class."""
    if isinstance(node, Function) and node.name.startswith("test"):
        _require_plain(node, parameters=0)
        run = f"__import__('asyncio').run({node.name}())"
        return ast.parse(run if isinstance(node, ast.AsyncFunctionDef) else f"{node.name}()").body
    if not isinstance(node, ast.ClassDef):
        return []
    methods = [each for each in node.body if isinstance(each, Function) and each.name.startswith("test")]
    for method in methods:
        _require_plain(method, parameters=1)
    return ast.parse("\n".join(f"__probe__.run({node.name}, {method.name!r})" for method in methods)).body


def _require_plain(test: Function, parameters: int) -> None:
    required = len(test.args.args) - len(test.args.defaults)
    if required > parameters or any(isinstance(statement, ast.Expr) and _yields(statement) for statement in test.body):
        raise ValueError(f"{test.name} takes arguments or yields. Tests run without pytest: use a plain loop.")


def _yields(statement: ast.Expr) -> bool:
    return isinstance(statement.value, ast.Yield | ast.YieldFrom)


def _asserts(node: ast.AST) -> bool:
    if any(isinstance(each, ast.Assert | ast.Raise) for each in ast.walk(node)):
        return True
    return any(_name_of(call).rpartition(".")[2].startswith(("assert", "raises")) for call in _calls(node))


def _calls(node: ast.AST) -> list[ast.Call]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Call)]


def _name_of(call: ast.Call) -> str:
    return ast.unparse(call.func)


def _called(node: ast.stmt) -> str:
    """The name that the statement calls, if a call is all it is."""
    return _name_of(node.value) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else ""


def _readable(text: str, entry_point: str | None) -> str:
    return text.replace("candidate(", f"{entry_point}(") if entry_point else text


def _through(method: str, value: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name("__probe__"), method), [value], [])


def _within(manager: str, statement: ast.stmt) -> ast.stmt:
    return ast.With([ast.withitem(ast.parse(manager, mode="eval").body)], [statement])
