"""Finding Python tests, and making each one report itself. `__probe__` is the `Probe` in python_child.py."""

import ast
import re

from reflexion_agent.evaluators.code.python_assertions import Probing, last_name, readable, within

Function = ast.FunctionDef | ast.AsyncFunctionDef

_NOT_RUN = {"skip", "xfail", "expectedFailure"}


class Cases:
    """Numbers the tests of one run. `names[n]` is what a finding calls test n."""

    def __init__(self, entry_point: str | None) -> None:
        self.entry_point = entry_point
        self.names: list[str] = []

    def add(self, source: str, origin: str) -> str:
        """The source, rewritten to run every test in it."""
        self._origin = origin
        module = ast.parse(source)
        body = _statements(module, self.entry_point)
        _refuse_idle_tests(body, self.entry_point)
        self._asserting = {node.name for node in ast.walk(module) if isinstance(node, Function) and _asserts(node)}
        check = next((node for node in body if isinstance(node, ast.FunctionDef) and node.name == "check"), None)
        if check and len(check.args.args) == 1 and self._is_suite(body):
            check.body = self._numbered(check.body)
            self._asserting.discard("check")
            if not any(_called(node) == "check" for node in body):
                body += ast.parse(f"check({self.entry_point})").body
        tests = [node for node in body if isinstance(node, Function) and _is_test_function(node, module)]
        names = {test.name for test in tests}
        module.body = self._numbered([node for node in body if _called(node) not in names])
        for name in [*(test.name for test in tests if _runs(test)), *_test_methods(body)]:
            owner, _, method = name.partition(".")
            call = f"__probe__.run_method({owner}, {method!r})" if method else f"__probe__.run({name})"
            module.body.append(self._case(ast.parse(call).body[0], name))
        return ast.unparse(ast.fix_missing_locations(Probing(self.entry_point).visit(module)))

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

    def _case(self, statement: ast.stmt, name: str = "") -> ast.stmt:
        name = name or ast.unparse(statement.test if isinstance(statement, ast.Assert) else statement).split("\n")[0]
        self.names.append(f"{self._origin} {readable(name, self.entry_point)}")
        return within(f"__probe__.case({len(self.names) - 1}, {self._origin!r})", statement)


def _statements(module: ast.Module, entry_point: str | None) -> list[ast.stmt]:
    """The statements to run: also those under `if __name__ == "__main__"`, but none that starts a test runner."""
    runners = {"unittest.main", "pytest.main"}
    body: list[ast.stmt] = []
    for node in (statement for each in module.body for statement in _unguarded(each)):
        if isinstance(node, ast.ImportFrom):
            if node.module in ("unittest", "pytest"):
                runners |= {alias.asname or alias.name for alias in node.names if alias.name == "main"}
            # The function under test is the answer's, wherever the tests used to find it.
            node.names = [alias for alias in node.names if alias.asname or alias.name != entry_point]
            body += [node] if node.names else []
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare):
            body.append(ast.Assert(node.value))
        elif isinstance(node, Function | ast.ClassDef) or not runners & set(map(_name_of, _calls(node))):
            body.append(node)
    return body


def _unguarded(node: ast.stmt) -> list[ast.stmt]:
    return node.body if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'" else [node]


def _refuse_idle_tests(body: list[ast.stmt], entry_point: str | None) -> None:
    """Python would run these without complaint, and a wrong answer would pass."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    for node in nodes:
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple) and node.test.elts:
            raise ValueError(f"`{ast.unparse(node)}` asserts a tuple, which is always true. Remove the parentheses.")
    for scope in [body, *(node.body for node in body if isinstance(node, ast.ClassDef))]:
        names = [node.name for node in scope if isinstance(node, Function | ast.ClassDef)]
        if twice := [name for name in names if name.lower().startswith("test") and names.count(name) > 1]:
            raise ValueError(f"Two tests are named {twice[0]}, so the first would never run. Rename one.")
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    for node in body:
        if isinstance(node, Function | ast.ClassDef) and node.name == entry_point:
            raise ValueError(f"The tests define {entry_point}, so they would not test the answer's. Remove it.")
    for function in (node for node in body if isinstance(node, Function) and not node.args.args and _asserts(node)):
        if (name := function.name) not in used and not name.startswith("test"):
            raise ValueError(f"Nothing calls {name}, so its assertions check nothing. Name it test_{name}.")


def _is_test_function(function: Function, module: ast.Module) -> bool:
    """A `test_case(given, expected)` that the tests call themselves is a helper."""
    if not function.name.startswith("test"):
        return False
    if function.args.args and any(_name_of(call) == function.name for call in _calls(module)):
        return False
    _require_plain(function, parameters=0)
    return True


def _test_methods(body: list[ast.stmt]) -> list[str]:
    """Each `Class.method` to run, inherited ones too. A mixin's methods run only in the classes that take it in."""
    classes = [node for node in body if isinstance(node, ast.ClassDef)]
    bases = {ast.unparse(base) for node in classes for base in node.bases}
    methods: dict[str, dict[str, Function]] = {}
    found = []
    for node in classes:
        inherited = [methods.get(ast.unparse(base), {}) for base in reversed(node.bases)]
        own = {each.name: each for each in node.body if isinstance(each, Function) and each.name.startswith("test")}
        methods[node.name] = {name: method for each in [*inherited, own] for name, method in each.items()}
        is_mixin = node.name in bases and not node.bases and not node.name.startswith("Test")
        if _runs(node) and not is_mixin and (node.bases or re.search("(?i)test", node.name) or _asserts(node)):
            for method in filter(_runs, methods[node.name].values()):
                _require_plain(method, parameters=1)
                found.append(f"{node.name}.{method.name}")
    return found


def _runs(test: Function | ast.ClassDef) -> bool:
    return not _NOT_RUN & set(map(last_name, test.decorator_list))


def _require_plain(test: Function, parameters: int) -> None:
    mocks = sum(bool(re.match(r"(\w+\.)*patch\b", ast.unparse(decorator))) for decorator in test.decorator_list)
    required = len(test.args.args) - len(test.args.defaults) - mocks
    if required > parameters or any(isinstance(statement, ast.Expr) and _yields(statement) for statement in test.body):
        raise ValueError(f"{test.name} takes arguments or yields. Tests run without pytest: use a plain loop.")


def _yields(statement: ast.Expr) -> bool:
    return isinstance(statement.value, ast.Yield | ast.YieldFrom)


def _asserts(node: ast.AST) -> bool:
    if any(isinstance(each, ast.Assert | ast.Raise) for each in ast.walk(node)):
        return True
    return any(last_name(call).startswith(("assert", "raises")) for call in _calls(node))


def _calls(node: ast.AST) -> list[ast.Call]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Call)]


def _name_of(call: ast.Call) -> str:
    return ast.unparse(call.func)


def _called(node: ast.stmt) -> str:
    """The name that the statement calls, if a call is all it is."""
    return _name_of(node.value) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else ""
