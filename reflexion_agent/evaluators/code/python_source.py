"""Reading Python prompts, answers, docstring examples and model-written tests."""

import ast
import builtins
import re
from contextlib import suppress
from textwrap import dedent, indent

from reflexion_agent.evaluators.code.python_cases import Function
from reflexion_agent.evaluators.code.reading import Example, code_in, examples_in, without_prose

_DEFINITION = re.compile(r"^(?:async def|def|class) +(?![Tt]est|main\b)(\w+)", re.MULTILINE)


def parse(source: str, mode: str = "exec") -> ast.AST | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        tree: ast.AST = ast.parse(source, mode=mode)
        return tree
    return None


def given_code(prompt: str) -> ast.Module | None:
    """The prompt as a module, with a body for a signature that has none."""
    tree = parse(dedent(prompt)) or parse(f"{dedent(prompt)}\n{_body_margin(prompt)}pass")
    return tree if isinstance(tree, ast.Module) else None


def _body_margin(prompt: str) -> str:
    """The indentation of the body of the prompt's last function, which may be a method."""
    margins: list[str] = re.findall(r"(?m)^([ \t]*)(?:async )?def ", dedent(prompt)) or [""]
    return margins[-1] + "    "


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
    # In an answer that is valid as it stands, any fence is part of a string.
    code = answer if parse(answer) else code_in(answer, ("python", "python3", "py"), _DEFINITION)
    code = code.replace("\r\n", "\n").lstrip("\n")
    is_indented = code.startswith((" ", "\t"))
    whole = dedent(code) if is_indented else code
    programs = [whole, without_prose(whole)]
    if not prompt:
        return programs
    head, margin = dedent(prompt).rstrip() + "\n", _body_margin(prompt)
    defines = re.search(rf"(?m)^(?:async def|def|class) +{entry_point}\b", whole)
    if is_indented:
        bodies = [head + code, head + indent(whole, margin)]
        return [whole, *bodies] if defines else bodies
    # The last is a body that has lost its first line's indentation to strip().
    return programs if defines else [whole, head + indent(code, margin), head + margin + code]


def example_tests(text: str) -> str:
    """The `>>>` examples as assert statements, or nothing if none of them checks anything."""
    if given := given_code(text):
        nodes = [node for node in ast.walk(given) if isinstance(node, Function | ast.ClassDef | ast.Module)]
        text = "\n\n".join(ast.get_docstring(node) or "" for node in nodes)
    examples = [each for each in examples_in(text) if not re.search(r"# *doctest:.*\+(SKIP|ELLIPSIS)", each.source)]
    statements = [statement for example in examples if parse(statement := _as_statement(example))]
    return "\n".join(statements) if any(each.startswith("assert") for each in statements) else ""


def _as_statement(example: Example) -> str:
    tree = parse(example.source, "eval")
    if not isinstance(tree, ast.Expression):
        prints = example.result and example.source.startswith(("for ", "while ", "with ", "if "))
        return _shows(f"exec({example.source!r}, globals())", example) if prints else example.source
    call = ast.unparse(tree)
    if not example.result:
        return f"assert {call}" if isinstance(tree.body, ast.Compare) else call
    if example.result[0].startswith("Traceback"):
        name = example.result[-1].partition(":")[0].rpartition(".")[2]
        return f"assert __probe__.raised(lambda: {call}) == {name!r}"
    literal = _literal("\n".join(example.result))
    if not literal and not any(map(_literal, example.result[1:])):  # Prose may follow with no blank line.
        literal = _literal(example.result[0])
    if literal and not call.startswith("print("):
        return f"assert __probe__.value(lambda: {call}) == ({literal})"
    return _shows(call, example)


def _shows(call: str, example: Example) -> str:
    output = " ".join(example.result).replace("<BLANKLINE>", "")
    return f"assert __probe__.shown(lambda: {call}) == {' '.join(output.split())!r}"


def _literal(text: str) -> str | None:
    with suppress(SyntaxError, ValueError, TypeError):
        ast.literal_eval(text)
        return ast.unparse(ast.parse(text, mode="eval"))
    return None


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
