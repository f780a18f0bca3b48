"""Reading Python prompts, answers, docstring examples and model-written tests."""

import ast
import builtins
import re
from contextlib import suppress
from textwrap import dedent, indent

from reflexion_agent.evaluators.code.python_cases import Function
from reflexion_agent.evaluators.code.reading import Example, code_in, examples_in

_DEFINITION = re.compile(r"^(?:async def|def|class) +(\w+)", re.MULTILINE)


def parse(source: str, mode: str = "exec") -> ast.AST | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        tree: ast.AST = ast.parse(source, mode=mode)
        return tree
    return None


def given_code(prompt: str) -> ast.Module | None:
    """The prompt as a module, with a body for a signature that has none."""
    tree = parse(dedent(prompt)) or parse(f"{dedent(prompt)}\n    pass")
    return tree if isinstance(tree, ast.Module) else None


def helpers_in(given: ast.Module, entry_point: str | None) -> str:
    """The prompt's other finished functions. Tests use these, and not what the answer may have made of them."""
    functions = [node for node in given.body if isinstance(node, Function) and node.name != entry_point]
    return "\n".join(ast.unparse(function) for function in functions if not _is_stub(function))


def _is_stub(function: Function) -> bool:
    last = function.body[-1]
    is_constant = isinstance(last, ast.Expr) and isinstance(last.value, ast.Constant)
    return is_constant or ast.unparse(last).startswith(("pass", "raise NotImplementedError"))


def readings(answer: str, prompt: str, entry_point: str | None) -> list[str]:
    """The programs that the answer may stand for, likeliest first: a whole one, or a body for the prompt."""
    code = code_in(answer, ("python", "python3", "py"), _DEFINITION).replace("\r\n", "\n").lstrip("\n")
    whole = dedent(code) if code.startswith((" ", "\t")) else code
    if not prompt:
        return [whole]
    head = dedent(prompt).rstrip() + "\n"
    defines = entry_point in _DEFINITION.findall(whole)
    if code.startswith((" ", "\t")):
        bodies = [head + code, head + indent(whole, "    ")]
        return [whole, *bodies] if defines else bodies
    # The last is a body that has lost its first line's indentation to strip().
    return [whole] if defines else [whole, head + indent(code, "    "), f"{head}    {code}"]


def example_tests(text: str) -> str:
    """The `>>>` examples as assert statements, or nothing if none of them checks anything."""
    if given := given_code(text):
        nodes = [node for node in ast.walk(given) if isinstance(node, Function | ast.ClassDef | ast.Module)]
        text = "\n\n".join(ast.get_docstring(node) or "" for node in nodes)
    statements = [statement for example in examples_in(text) if parse(statement := _as_statement(example))]
    return "\n".join(statements) if any(each.startswith("assert") for each in statements) else ""


def _as_statement(example: Example) -> str:
    tree = parse(example.source, "eval")
    if not isinstance(tree, ast.Expression):
        return example.source
    call = ast.unparse(tree)
    if not example.result:
        return f"assert {call}" if isinstance(tree.body, ast.Compare) else call
    if example.result[0].startswith("Traceback"):
        name = example.result[-1].partition(":")[0].rpartition(".")[2]
        return f"assert __probe__.raised(lambda: {call}) == {name!r}"
    if not call.startswith("print("):
        for result in ("\n".join(example.result), example.result[0]):  # Prose may follow with no blank line.
            with suppress(SyntaxError, ValueError, TypeError):
                ast.literal_eval(result)
                return f"assert ({call}) == ({ast.unparse(ast.parse(result, mode='eval'))})"
    return f"assert __probe__.shown(lambda: {call}) == {' '.join(' '.join(example.result).split())!r}"


def is_usable(test: str, given: ast.Module, entry_point: str | None) -> bool:
    """Whether the line is one assertion that calls the function properly, can fail, and names nothing unknown."""
    match parse(test):
        case ast.Module(body=[ast.Assert(test=condition)]):
            nodes = list(ast.walk(condition))
        case _:
            return False
    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == entry_point]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    if not calls or used - bound - _names_in(given) - {entry_point} - vars(builtins).keys() or _is_vacuous(condition):
        return False
    functions = [node for node in given.body if isinstance(node, Function) and node.name == entry_point]
    return all(_fits(call, function.args) for call in calls for function in functions)


def _names_in(given: ast.Module) -> set[str]:
    names = {node.name for node in given.body if isinstance(node, Function | ast.ClassDef)}
    for node in (each for top in given.body if not isinstance(top, Function | ast.ClassDef) for each in ast.walk(top)):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name):
            names.add(node.id)
    return names


def _is_vacuous(condition: ast.expr) -> bool:
    match condition:
        case ast.Compare(left=left, comparators=[right]):
            return ast.dump(left) == ast.dump(right) or ast.unparse(right) == "..."
        case ast.Tuple() | ast.List() | ast.GeneratorExp() | ast.Lambda():
            return True
        case ast.BoolOp(op=ast.Or(), values=values):
            return any(isinstance(value, ast.Constant) for value in values)
    return False


def _fits(call: ast.Call, arguments: ast.arguments) -> bool:
    if arguments.vararg or arguments.kwarg or any(isinstance(each, ast.Starred) for each in call.args):
        return True
    positional = [each.arg for each in arguments.posonlyargs + arguments.args]
    required = positional[: len(positional) - len(arguments.defaults)]
    passed = {*positional[: len(call.args)], *(keyword.arg for keyword in call.keywords)}
    known = {*positional, *(each.arg for each in arguments.kwonlyargs)}
    return len(call.args) <= len(positional) and set(required) <= passed <= known
