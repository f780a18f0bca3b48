"""Having a small model point out the parts of an answer that a criterion counts. It cannot count them itself."""

from smolagents import ChatMessage, Model

from reflexion_agent.models.chat import message, text_of, was_cut_off
from reflexion_agent.prompts import load, render

_FEW_WORDS = 'words ::= [^ \\n]{1,30} (" " [^ \\n]{1,30}){0,7}'
_NOUN = 'root ::= [a-zA-Z]+ (","? [ -] [a-zA-Z]+){0,9}'
_NAMES = f'root ::= "- " words ("\\n- " words)*\n{_FEW_WORDS}'
_ENDS = f'root ::= "First words: " words "\\nLast words: " words\n{_FEW_WORDS}'
_TOKENS_FOR_A_MARK = 16


def parts_meant(model: Model, item: str, number: str, is_length: bool) -> str:
    """What the item calls the parts that its number is about, such as "useful tips"."""
    template = "length_of" if is_length else "number_of"
    messages = []
    for example in load("judge_embedded")[f"{template}_examples"]:
        messages.append(message("user", render(f"judge_embedded.{template}", **example)))
        messages.append(message("assistant", example["reply"]))
    messages.append(message("user", render(f"judge_embedded.{template}", item=item, number=number)))
    return text_of(model.generate(messages, grammar=_NOUN, temperature=0, max_tokens=_TOKENS_FOR_A_MARK)).strip()


def names_of(model: Model, task: str, answer: str, things: str, most: int) -> list[str] | None:
    """A mark for each of the things. The model is not told how many are wanted. None if it is cut off too soon."""
    question = render("judge_embedded.names", task=task, answer=answer, things=things)
    reply = _ask(model, question, _NAMES, _TOKENS_FOR_A_MARK * most)
    names = [line.removeprefix("- ") for line in text_of(reply).splitlines()]
    return None if was_cut_off(reply) and len(names) <= most else names


def ends_of(model: Model, task: str, answer: str, thing: str) -> str:
    """The mark of the one thing, as "its first words ... its last words"."""
    question = render("judge_embedded.ends", task=task, answer=answer, thing=thing)
    lines = text_of(_ask(model, question, _ENDS, 3 * _TOKENS_FOR_A_MARK)).splitlines()
    return " ... ".join(line.partition(": ")[2] for line in lines)


def _ask(model: Model, question: str, grammar: str, tokens: int) -> ChatMessage:
    messages = [message("system", render("judge_embedded.system")), message("user", question)]
    return model.generate(messages, grammar=grammar, temperature=0, max_tokens=tokens)
