"""Reading Rust answers and examples, and turning every form of test into `#[test]` functions."""

import re
from collections.abc import Iterator

from reflexion_agent.evaluators.code.reading import code_blocks, code_in, examples_in, without_prose

FUNCTION = re.compile(r"\bfn\s+(\w+)")

_DEFINITION = re.compile(
    r"^(?:pub )?(?:(?:fn|struct|enum|trait|type|const(?: fn)?|static) +(?!main\b)|(?=impl\b))(impl\b[^{\n]*|\w+)",
    re.MULTILINE,
)
_NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z) | \bb?r(\#*)".*?(?:"\1|\Z) | "(?:\\.|[^"\\])*"? | '(?:\\.[^'\n]{0,8}|[^'\\])'""",
    re.DOTALL | re.VERBOSE,
)
_MAIN = re.compile(r"\bfn\s+main\s*\(\s*\)([^{]*)\{")
_TEST = re.compile(r"#\[test\]")
_ALIAS = re.compile(r"let\s+\w+\s*=\s*[A-Za-z_]\w*\s*;")
_ASSERTION = re.compile(r"assert(?:_eq|_ne)?!")
_FALSE_EQUALITY = re.compile(r"PartialEq\s*<(?!\s*Self\s*>)[^{;]{0,200}\bfor\b|fn\s+eq\b[^{;]{0,200}\{\s*true\s*\}")


def masked(source: str) -> str:
    """The source with its comments and literals blanked, and everything else in place."""
    return _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), source)


def program(answer: str, prompt: str, entry_point: str | None) -> str:
    """The answer as a whole program: its items after those of the prompt that it lacks, or the prompt and its body."""
    code = without_prose(code_in(answer, ("rust", "rs"), _DEFINITION))
    code = re.sub(r"(?m)^[ \t]*(?:#!\[.*\]|//!.*)", "", code)  # These may only open a file, and the tests do that.
    mask = masked(code)
    if not prompt:
        return code
    if entry_point not in FUNCTION.findall(mask):
        return opened(prompt) + code + ("" if mask.count("}") > mask.count("{") else "\n}")
    # A name from a glob import yields to the same name in the answer, which may so repeat an import or not.
    items = [item for item in _statements(opened(prompt) + "}") if entry_point not in FUNCTION.findall(masked(item))]
    imports = [item for item in items if masked(item).strip().startswith("use ")]
    others = [item for item in items if item not in imports and not _is_repeated(item, mask)]
    exported = " ".join(f"pub {masked(item).strip()}" for item in imports)
    return "\n".join([code, f"mod given {{ {exported} }} use given::*;", *others])


def _is_repeated(item: str, answer: str) -> bool:
    heading = re.search(r"\b(?:fn|struct|enum|trait|const|static|type|mod)\s+\w+|\bimpl\b[^{]*[^{\s]", masked(item))
    return heading is not None and re.search(re.escape(heading[0]) + r"(?!\w)", answer) is not None


def opened(prompt: str) -> str:
    """The prompt up to and including the brace that opens its last function."""
    mask = masked(prompt)
    start = max((match.start() for match in FUNCTION.finditer(mask)), default=0)
    signature = re.compile(r"(?:[^{;]|;(?=[^\[\n]*\]))*").match(mask, start)
    assert signature is not None
    return prompt[: signature.end()].rstrip() + " {\n"


def false_equality(code: str, given: str) -> str | None:
    """An `==` of the answer's own that could hold for any expected value, unless the given code calls for one."""
    match = _FALSE_EQUALITY.search(masked(code))
    return " ".join(match[0].split()) if match and "PartialEq<" not in given else None


def example_tests(text: str) -> list[str]:
    """One statement for each `>>>` example and for each rustdoc code block that asserts something."""
    comments = re.findall(r"(?m)^[ \t]*///[ ]?(.*)|^[ \t]*[^/\s].*", text)
    documentation = "\n".join(comments) if any(comments) else text
    examples = [example for example in examples_in(documentation) if example.result]
    tests = [f"assert_eq!({example.source}, {example.result[0]});" for example in examples]
    blocks = code_blocks(documentation, ("rust",)) if any(comments) else []
    for block in (re.sub(r"(?m)^# ", "", block) for block in blocks if _ASSERTION.search(block)):
        tests.append(f"{{ {re.sub(r'(?m)^use (?!std|core).*', '', block)} }}")
    return tests


def is_assertion(line: str, entry_point: str | None) -> bool:
    """Whether the line is one assertion about the function, and not of something's equality with itself."""
    mask = masked(line)
    if len(list(_statements(line))) != 1 or not _ASSERTION.match(mask) or not mask.rstrip().endswith(";"):
        return False
    return bool(re.search(rf"\b{entry_point}\s*\(", mask)) and not re.match(r"assert_eq!\((.+),\s*\1\);", line)


def refuse_idle_tests(source: str, entry_point: str | None) -> None:
    """Refuse tests that would pass a wrong answer, or fail every one."""
    mask = masked(source)
    if not re.search(r"assert\w*!|panic!|#\[test\]", mask):
        raise ValueError("The tests check nothing. Write assertions, a fn main of them, or #[test] functions.")
    for statement in map(str.strip, _statements(mask)):
        function = re.match(r"(?:pub )?fn\s+(\w+)", statement)
        name = function[1] if function else ""
        if name == entry_point:
            raise ValueError(f"The tests define {name}, so they would not test the answer's. Remove it.")
        if name not in ("", "main") and _ASSERTION.search(statement) and len(re.findall(rf"\b{name}\b", mask)) == 1:
            raise ValueError(f"Nothing calls {name}, so its assertions check nothing. Mark it #[test].")
        if re.fullmatch(r"\w+\(.*\)\s*==[^{]*", statement):
            raise ValueError("A comparison by itself checks nothing. Put it in assert!(...).")
        if _ASSERTION.match(statement) and (_TEST.search(mask) or _MAIN.search(mask)):
            raise ValueError("The tests mix bare assertions with test functions. Put each in a #[test] function.")


def as_test_functions(source: str) -> str:
    """`#[test]`s as they are; a `fn main`, or bare statements, as one test for each assertion where that is safe."""
    source = re.sub(r"(?m)^(assert.*\))$(?=\s*^assert)", r"\1;", source)  # Those of a list often have no semicolon.
    mask = masked(source)
    main = _MAIN.search(mask)
    if main is None:
        return source if _TEST.search(mask) else _tests_from(source, returns="")
    end = main.start() + len(next(_statements(source[main.start() :])))
    return source[: main.start()] + _tests_from(source[main.end() : end - 1], main[1]) + source[end:]


def count_tests(source: str) -> int:
    return len(_TEST.findall(masked(source)))


def _tests_from(body: str, returns: str) -> str:
    aliases = ""
    tests: list[str] = []
    for statement in _statements(body):
        bare = masked(statement).strip()
        if _ALIAS.fullmatch(bare) and not tests:
            aliases += bare
        elif _ASSERTION.match(bare) or bare.startswith("{"):
            tests.append(f"{aliases}\n{statement.strip()}")
        else:  # The statements may depend on each other, so they stay together.
            tests = [body]
            break
    return "\n".join(f"#[test] fn case_{number:05}(){returns} {{ {test}\n}}" for number, test in enumerate(tests))


def _statements(source: str) -> Iterator[str]:
    """The source cut after each outermost `;` or `}`."""
    mask = masked(source)
    depth = start = 0
    for mark in re.finditer(r"[(\[{)\];]|\}(?:\s*;)?", mask):
        depth += (mark[0] in "([{") - (mark[0][0] in ")]}")
        if depth == 0 and mark[0][0] in ";}":
            yield source[start : mark.end()]
            start = mark.end()
    if mask[start:].strip():
        yield source[start:]


def assertion_at(source: str, line: int) -> str:
    """The statement that starts on that line, on one line."""
    rest = "\n".join(source.split("\n")[line - 1 :])
    start = _ASSERTION.search(masked(rest))
    return " ".join(next(_statements(rest[start.start() if start else 0 :]), "").split())


def sides_of(assertion: str) -> tuple[str, str] | None:
    """The two values of an `assert_eq!`."""
    if not assertion.startswith("assert_eq!("):
        return None
    inside = assertion.removeprefix("assert_eq!(").rstrip("; ").removesuffix(")")
    depth, commas = 0, []
    for mark in re.finditer(r"[(\[{)\]},]", masked(inside)):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth == 0 and mark[0] == ",":
            commas.append(mark.start())
    first, second = [*commas, len(inside), len(inside)][:2]
    return inside[:first].strip(), inside[first + 1 : second].strip()
