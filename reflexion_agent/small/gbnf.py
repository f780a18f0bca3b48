"""GBNF grammars that hold the embedded model to the replies that make sense at a step."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal

Inputs = Mapping[str, Mapping[str, Any]]
Code = Literal["any", "answer", "none"]

_VALUES = r"""
string ::= "\"" ([^"\\\n] | "\\" ["\\n]){0,400} "\""
number ::= [-0-9(] [-+*/%.0-9() ]{0,80}
amount ::= "-"? [0-9] [-+*/.0-9]{0,40}
boolean ::= "True" | "False"
line ::= [^\n]{1,400}
anything ::= [^\x00]*
"""
# A state machine: whatever follows "://" must be a known link, and must then end. In Markdown's "](...)" it must end
# with the bracket, or the model puts a space and goes on to invent a path.
_TEXT_WITH_KNOWN_LINKS = r"""
text ::= ([^:\]] text | ":" colon | "]" bracket)?
colon ::= ([^:/\]] text | ":" colon | "/" slash | "]" bracket)?
slash ::= ([^:/\]] text | ":" colon | "/" link [.,;]? ([ \n)>"`] text)? | "]" bracket)?
bracket ::= ([^:(\]] text | ":" colon | "(" target | "]" bracket)?
target ::= ([^:h\]] text | "h" [^:t\]] text | "http" "s"? "://" link ")" text)?
"""
_RULE_FOR_TYPE = {"string": "string", "integer": "amount", "number": "amount", "boolean": "boolean"}


def one_of(words: Iterable[str]) -> str:
    return f"root ::= {' | '.join(map(_text, words))}"


def first_step(tags: tuple[str, str], functions: Mapping[str, Inputs], variables: Iterable[str]) -> str:
    """One well-formed call, or a sum, printed. Left free, a small model skips its tools and makes the facts up."""
    calls = _calls(functions, [_text(name) for name in variables])
    return f"root ::= {_printing(tags, f'{calls} | number')}{_VALUES}"


def action(functions: Mapping[str, Inputs], variables: Iterable[str], refusal: str) -> str:
    """One bare, well-formed call, or the word that declines them all."""
    return f"root ::= {_calls(functions, [_text(name) for name in variables])} | {_text(refusal)}{_VALUES}"


def choice(tags: tuple[str, str], choices: Mapping[str, Iterable[object]], others: Mapping[str, Inputs]) -> str:
    """A bare call with one of its function's choices, or else a call of one of the others."""
    replies = [_text(f"{name}({_literal(value)})") for name, values in choices.items() for value in values]
    if others:
        replies.append(_printing(tags, _calls(others, [])))
    return f"root ::= {' | '.join(replies)}{_VALUES}"


def later_step(tags: tuple[str, str], links: Iterable[str], *, code: Code) -> str:
    """An answer in plain text, or as much code as is allowed. If any links are given, the text can hold no others."""
    replies = [f"{_first_of_text(tags[0][0])} text"]
    if code == "any":
        replies.append(f"{_text(tags[0])} anything")
    elif code == "answer":
        replies.append(_block(tags, '"final_answer(" line ")"'))
    addresses = dict.fromkeys(link.partition("://")[2] for link in links)
    known = " | ".join(_text(address) for address in addresses if address)
    text = f"link ::= {known}{_TEXT_WITH_KNOWN_LINKS}" if known else "text ::= anything"
    return f"root ::= {' | '.join(replies)}{_VALUES}{text}"


def _calls(functions: Mapping[str, Inputs], variables: list[str]) -> str:
    return " | ".join(_call(name, inputs, variables) for name, inputs in functions.items())


def _call(name: str, inputs: Inputs, variables: list[str]) -> str:
    def argument(key: str) -> str:
        rule = _RULE_FOR_TYPE.get(str(inputs[key]["type"]), "line")
        return f"{_text(f'{key}=')} ({' | '.join([rule, *variables])})"

    required = [argument(key) for key in inputs if not inputs[key].get("nullable")]
    optional = [argument(key) for key in inputs if inputs[key].get("nullable")]
    if required:
        arguments = ' ", " '.join(required) + "".join(f' (", " {each})?' for each in optional)
    else:
        arguments = " ".join(f'({each} ", "?)?' for each in optional)
    return f'{_text(f"{name}(")} {arguments} ")"'


def _printing(tags: tuple[str, str], value: str) -> str:
    return _block(tags, f'"print(" ({value}) ")"')


def _block(tags: tuple[str, str], statement: str) -> str:
    opening, closing = _text(tags[0] + "\n"), _text("\n" + tags[1])
    return f"{opening} ({statement}) {closing}"


def _first_of_text(character: str) -> str:
    """Neither the start of a tag, nor white space, nor a colon that the link rules would miss."""
    return f"[^\\U{ord(character):08x}: \\n]"


def _literal(value: object) -> str:
    return _text(value) if isinstance(value, str) else repr(value)


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
