"""Steps that turn other ways of saying a thing into the plain statements that the grammar reads."""

import re
from collections.abc import Callable, Iterator

from reflexion_agent.evaluators.rules.grammar.tokens import Token

Tokens = list[Token]

# A question's first word, and what stands for it after the subject.
_AUXILIARIES = {"do": "must", "does": "must", "did": "must", "is": "is", "was": "is", "are": "are", "were": "are"}
_AUXILIARIES |= {"has": "has", "can": "can"}
_ALWAYS_ASK = [
    [verb, word] for verb in ("does", "is", "are") for word in ("the", "your", "it", "there", "each", "every")
]
_LONGEST_SUBJECT = 12
_LONGEST_NAME_OF_THE_ANSWER = 5
# Whoever asks "Are there any commas?" or "Does it exceed 50 words?" may be hoping for a no.
_SEEKS_A_FAULT = re.compile(r"\b(?:any\w*|ever|exceeds?|exceeding|surpass|(?:go|run) (?:over|beyond|past)|lack)\b")
_DENIES = re.compile(r"\b(?:no|not|never|without|avoid\w*|free|refrain|omit|exclude)\b")
# Any other word may go on with the noun: "in the email heading" is not "in the email".
_AFTER_A_NOUN = re.compile(
    r"[.,;:!?(]|and|but|with|using|at|exactly|more|less|fewer|is|are|be|has|have|must|should|shall|may|can|will|needs?"
)
_POINTS_AHEAD = re.compile(r"(?:these|this|following) (?:(?:key)?word|term|phrase|heading|header|section|key|field)s?")
_SAMPLE = r"(?:<<[^<>]+>>|\[[^][]+\]|\*\*?[^*]+\*\*?)"
_EXAMPLES = re.compile(
    r'(?i)(?P<quotation>"[^"]*"|«[^«»]*»|`[^`]*`)|'
    rf"[,.]? +\(?(?:such as|like|e\.g\.?|i\.e\.?|(?:for )?example|for instance)[,:]? +"
    rf"(?P<samples>{_SAMPLE}(?:,? (?:and |or )?{_SAMPLE})*)\)?"
)


def without_examples(text: str) -> tuple[str, str]:
    """The text without examples of a form, as in "a placeholder, such as [name]", and those examples."""
    samples = (match["samples"] for match in _EXAMPLES.finditer(text) if match["samples"])
    return _EXAMPLES.sub(r"\g<quotation>", text), " ".join(samples)


def as_statements(tokens: Tokens) -> list[Tokens]:
    """A yes-or-no question as its "yes", with the verb after each possible subject. Anything else stays as it is."""
    keys = [token.key for token in tokens]
    is_question = len(keys) > 3 and keys[0] in _AUXILIARIES and (keys[-1] == "?" or keys[:2] in _ALWAYS_ASK)
    if not is_question or keys[1] in ("not", "you"):
        return [tokens]
    wording = " ".join(keys)
    if (fault := _SEEKS_A_FAULT.search(wording)) and not _DENIES.search(wording[: fault.start()]):
        return []
    verb, rest = _word(_AUXILIARIES[keys[0]]), tokens[1 : -1 if keys[-1] == "?" else None]
    return [[*rest[:end], verb, *rest[end:]] for end in range(1, min(len(rest), _LONGEST_SUBJECT + 1))]


def rewordings(tokens: Tokens, names_the_answer: Callable[[Tokens], bool]) -> Iterator[Tokens]:
    """The tokens, and then what each step makes of them, for as long as none has been understood."""
    yield tokens
    for step in (_with_list_in_place, lambda each: _unplaced(each, names_the_answer), _with_ban_joined):
        if (reworded := step(tokens)) != tokens:
            yield (tokens := reworded)


def _with_list_in_place(tokens: Tokens) -> Tokens:
    """Turns "these words must appear: a, b" into "these words a, b must appear"."""
    keys = [token.key for token in tokens]
    colon = keys.index(":") if ":" in keys else 0
    for end in range(2, colon):
        if _POINTS_AHEAD.fullmatch(" ".join(keys[end - 2 : end])):
            listed = tokens[colon : -1 if keys[-1] == "." else None]
            return [*tokens[:end], *listed, *tokens[end:colon]]
    return tokens


def _unplaced(tokens: Tokens, names_the_answer: Callable[[Tokens], bool]) -> Tokens:
    """Leaves out "in your reply", wherever it stands: every rule is about the reply."""
    for start in range(len(tokens) - 2):
        if tokens[start].key in ("in", "throughout", "within") and tokens[start + 1].key in ("the", "your", "this"):
            for end in range(min(start + 1 + _LONGEST_NAME_OF_THE_ANSWER, len(tokens)), start + 2, -1):
                is_complete = start == 0 or end == len(tokens) or _AFTER_A_NOUN.fullmatch(tokens[end].key)
                if is_complete and names_the_answer(tokens[start + 1 : end]):
                    return [*tokens[:start], *_unplaced(tokens[end:], names_the_answer)]
    return tokens


def _with_ban_joined(tokens: Tokens) -> Tokens:
    """Turns "lowercase (no capitals)" into "lowercase with no capitals"."""
    following = [*(token.key for token in tokens[1:]), ""]
    return [
        _word("with") if (token.key, after) == ("(", "no") else token
        for token, after in zip(tokens, following, strict=False)
    ]


def _word(key: str) -> Token:
    return Token("word", key, key)
