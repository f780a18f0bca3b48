"""An answer may cite only what its tools returned."""

import html
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import unquote

from reflexion_agent.core.text import CUT_MARK, as_text, cut, is_json
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.rules.prose import urls_in

CRITERION = "Every link and quotation comes from a tool"
MAX_FINDINGS = 10
MIN_QUOTED_WORDS = 3  # Fewer are a name or a scare quote.

_QUOTING_KEY = re.compile(r"(?i)(?:\w+_)?(?:quotes?|quotations?)")
_CODE = re.compile(r"```.*?```|~~~.*?~~~|`[^`\n]*`", re.DOTALL)
_FIELD = re.compile(r"""(["'])\w+\1: ?(["'])((?:(?!\2)[^\\\n]|\\.)*)\2(?=\s*[,}])""")
_BLOCK_QUOTE = re.compile(r"(?:^ *>(?!>>).*\n?)+", re.MULTILINE)
_HTML_QUOTE = re.compile(r"<(?:blockquote|q)>((?:[^<]|<(?!/?(?:blockquote|q)>))*)</", re.IGNORECASE)
# A block that holds its quotation in marks, or is the writer's own aside.
_NO_BARE_QUOTATION = re.compile(r"""[>*_ ]*(?:["“«]|\[!\w+\]|(?:Note|Tip|Warning|Important|Summary|TL;DR)\**:)""")
_ATTRIBUTION = re.compile(
    r"^[>*_ ]*(?:—|–|--|Source\**:).*| (?:—|–|--) [A-Z][^.!?\n]{0,80}$|^> - [A-Z][^.!?\n]{0,40}$(?!\n>)", re.MULTILINE
)
_QUOTED = re.compile(
    r"""(?<![A-Za-z0-9=])(?:"((?:[^"“”]|“[^"“”]*”)*)["”] | “((?:[^“”]|“[^“”]*”)*)” | “([^"“”]*)")
    | „([^„“”]*)[“”] | «([^«»]*)» | 「([^「」]*)」
    | (?<![\w=])['‘](?=[^\W\d]|\d+[ %.,])((?:[^'‘’\n]|(?<=\w)['’](?=\w))*)['’](?!\w)""",
    re.VERBOSE,
)
_MARKDOWN_TARGET = re.compile(r"""\]\(((?:[^\s()]|\([^\s()]*\))*)(?: "[^"\n]*")?\)""")
_BEFORE_A_LINK = re.compile(r"(?:(?<!\S)[^\s/]+?|[,;'])(?=https?://)", re.IGNORECASE)
_AFTER_A_LINK = re.compile(r"(?<=\S)(?:['’]s\b|\[\^?\d+\]|[—。，、；：！？（）」【】])")
_SCHEMELESS = re.compile(r"(?<![\w@./:=-])(?=(?:[a-z0-9-]+\.){1,5}(?:com|org|net|edu|gov|int|(?:co|ac|gov)\.\w\w)/\w)")
_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid)=")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]{0,500}>|\[\d+\]")
_NEGATIONS = frozenset({"not", "no", "never", "t", "cannot"})  # The t is that of "isn't".
_BARE_LINK = re.compile(r"""https?://[^\s"”’']+""")
_OMISSION = re.compile(r"\.\.\.|…|\. \. \.|\[[^\[\]]*\]")
_WORD = re.compile(
    r"(?:(?<![\w%])-)?\d+(?:[.,]\d+)*|[\u3040-\u30ff\u4e00-\u9fff%$€£]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+"
)
_ESCAPE = re.compile(r"""\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt/'"])""")
_ENTITY = re.compile(r"&#?\w{1,10};")
_FAILURE = re.compile(
    r"""(?ix)
    ^\W*(?:(?:(?:we|i)\W\w+\ )?(?:sorry|oops|unfortunately)[,.!]\ (?:but\ )?)?(?:(?:we|i)\ (?:(?:were|was|are|am)\ )?)?
    (?:\w*(?:error|exception)(?:\s*:|\ (?:\d|(?:fetch|read|load|open)ing|while))|an?\ (?:\w+\ )?error\ occurred
        |(?:failed|unable)\ to|(?:could\ ?|can?)n[o'’]t|(?:page\ )?not\ found
        |no\ (?:results|matches|such)|404\s*(?:[:-]|$))
    |\b[45]\d\d\W+(?:(?:page\ )?not\ found|gone|forbidden|unauthorized|(?:client|server|internal\ server)\ error)
    |\b(?:http|status(?:.code)?)\W{1,4}[45]\d\d\b|\breturned\ 404\b|["']error["']:\ ?["'{][^"'}]
    """
)
_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?([^/?#]*)([^?#]*)([^#]*)(.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Grounded:
    """Every link and quotation in the answer must appear in what the tools returned in that trial.

    An answer that cites nothing passes, unless `min_sources` asks for that many distinct links or quotations.
    """

    min_sources: int = 0
    verdict_names: ClassVar = (CRITERION,)

    def __post_init__(self) -> None:
        if type(self.min_sources) is not int or self.min_sources < 0:
            raise ValueError(f"min_sources must be a whole number, 0 or more, not {self.min_sources!r}.")

    @property
    def requirement(self) -> str:
        rule = "Use only links and quotations that your tools returned, copied exactly."
        return f"{rule} Include at least {self.min_sources} of them." if self.min_sources else rule

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        texts = list(_texts(answer))
        if not is_json(answer) and any(CUT_MARK in text for text in texts):
            return _unjudged("The answer cannot be read whole as text. Check it with an evaluator function.")
        links = {_address(link): link for text in texts for link in _links(text)}
        quotations = {_words(quotation): quotation for text in texts for quotation in _quotations(text)}

        results = list(_results(context))
        addresses = {address for result in results for address in result.addresses}
        prose = {reading for result in results for reading in result.prose}
        passages = list(map(_words, prose)) if quotations else []

        findings = [_invented("link", link) for address, link in links.items() if address not in addresses]
        findings += [_invented("quotation", each) for each in quotations.values() if not _occurs(each, passages)]
        cited = len(links) + len(quotations)
        if findings and any(CUT_MARK in result.text for result in results):
            return _unjudged(f"A tool's result was too long to keep whole, and may hold the {findings[0].where}.")
        if findings:
            return self._verdict(f"{len(findings)} of {cited} links and quotations came from no tool.", findings)
        if cited < self.min_sources:
            wanted = f"at least {self.min_sources} links or quotations"
            finding = Finding("sources", wanted, str(cited), "Search again, and cite what the tool returns.")
            return self._verdict("The answer cites too few sources.", [finding])
        return self._verdict(f"Links and quotations checked against the tools' results: {cited}.", [])

    def _verdict(self, reason: str, findings: list[Finding]) -> Verdict:
        return Verdict(not findings, reason, None, tuple(findings[:MAX_FINDINGS]), CRITERION, decider="code")


@dataclass(frozen=True)
class _Result:
    """What a tool returned. Whatever it only repeats from its arguments was written by the actor, and is no source."""

    text: str
    arguments: tuple[str, ...] = ()

    @property
    def readings(self) -> set[str]:
        """A tool's data arrives as JSON or a repr, so it is also read with its escapes undone."""
        return {self.text, _unescaped(self.text)}

    @property
    def addresses(self) -> set[str]:
        given = {_address(link) for argument in self.arguments for link in (argument, *_links(argument))}
        links = {link for reading in self.readings for link in _links(reading)}
        paths = tuple(argument for argument in self.arguments if re.match(r"/\w", argument))
        given |= {_address(link) for link in links if link.endswith(paths)}
        return set(map(_address, links)) - given

    @property
    def prose(self) -> set[str]:
        texts = [_without_links(self._without_echoes(reading)) for reading in self.readings]
        return {reading for text in texts for reading in (text, _MARKUP.sub(" ", text))}

    def _without_echoes(self, text: str) -> str:
        """An echo is set off from the text around it. A search may also find its query within a sentence."""
        for argument in filter(None, map(str.strip, self.arguments)):
            for spelling in {argument, as_text([argument])[2:-2]}:
                text = re.sub(rf"""(?im)(^|: |for |["'“‘]){re.escape(spelling)}(?=[.:]? *$|["'”’:])""", r"\1", text)
        return text


def _results(context: Context) -> Iterator[_Result]:
    calls = [call for call in (*context.tool_calls, *context.earlier_tool_calls) if not call.error]
    results = [_Result(as_text(call.result), tuple(_texts(call.arguments))) for call in calls]
    # An actor of the user's own may report its observations without the calls.
    watched = {result.text for result in results}
    results += [_Result(text) for text in context.observations if text not in watched]
    return (result for result in results if not _reports_a_failure(result.text))


def _reports_a_failure(text: str) -> bool:
    """Many tools return their errors as text, in place of raising them."""
    opening = _without_links(text.lstrip().partition("\n")[0])[:200]
    return _FAILURE.search(opening) is not None


def _unjudged(reason: str) -> Verdict:
    return Verdict(None, reason, criterion=CRITERION, decider="code")


def _invented(kind: str, citation: str) -> Finding:
    return Finding(
        where=f'{kind} "{cut(citation, 200)}"',
        expected=f"a {kind} that a tool returned in this trial",
        found="it in no tool's result",
        repair=f"Search again, and copy the {kind} exactly from what the tool returns.",
    )


def _texts(answer: Any) -> Iterator[str]:
    """The strings in the answer, one by one, so that JSON's own quotation marks quote nothing."""
    text = as_text(answer)
    try:
        data = json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        data = text
    pending = [data]
    for item in pending:
        if isinstance(item, str):
            yield item
        elif isinstance(item, Mapping):
            pending += [*item, *item.values()]
            yield from (f"“{quotation}”" for quotation in _quoted_fields(item))
        elif isinstance(item, list):
            pending += item


def _quoted_fields(data: Mapping[str, Any]) -> list[str]:
    """In data, a field's name does the work of quotation marks."""
    values = [value for key, value in data.items() if _QUOTING_KEY.fullmatch(key)]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [item for item in items if isinstance(item, str)]


def _links(text: str) -> list[str]:
    """Every address in the text as written, so also in code blocks and in the labels of Markdown links."""
    text = _MARKDOWN_TARGET.sub(r"] \1 ", re.sub(r"\\([_*()~])", r"\1", text))
    text = _SCHEMELESS.sub("https://", _AFTER_A_LINK.sub(r" \g<0> ", text))
    return urls_in(_BEFORE_A_LINK.sub(r"\g<0> ", text))


def _address(link: str) -> str:
    """What two spellings of one link share. A fragment counts only where it is a route, as in `#/page`."""
    parts = _ADDRESS.match(_without_entities(link))
    assert parts is not None
    host, path, query, fragment = parts.groups()
    route = fragment if fragment.startswith(("#/", "#!")) else ""
    parameters = sorted(each for each in unquote(query[1:]).split("&") if not _TRACKING.match(each))
    page = unquote(path).rstrip("/").removesuffix("'s")  # Written out, that ending is taken for a possessive.
    return f"{host.lower()}{page}?{'&'.join(parameters)}{route}"


def _without_links(text: str) -> str:
    return _BARE_LINK.sub(" ", _MARKDOWN_TARGET.sub("]", text))


def _quotations(text: str) -> Iterator[str]:
    prose = _without_links(_CODE.sub(lambda code: re.sub(r"""[`"'>]""", "", code[0]), text))
    prose = _FIELD.sub(r"\3", prose)  # Data amid prose: its own quotation marks quote nothing.
    blocks = [_ATTRIBUTION.sub("", block) for block in _BLOCK_QUOTE.findall(prose)]
    unmarked = [re.sub(r"(?m)^[> ]+", "", block) for block in blocks if not _NO_BARE_QUOTATION.match(block)]
    unmarked += [_MARKUP.sub(" ", block) for block in _HTML_QUOTE.findall(prose)]
    marked = ["".join(groups) for groups in _QUOTED.findall(prose)]
    for quotation in marked + unmarked:
        if len(_words(quotation).split()) >= MIN_QUOTED_WORDS:
            yield quotation.strip()


def _occurs(quotation: str, passages: Sequence[str]) -> bool:
    """Whether one passage holds the quotation whole or, around "..." and [insertions], its parts in order."""
    whole = _words(quotation)
    parts = [words for part in _OMISSION.split(quotation) if (words := _words(part)).strip()]
    return any(whole in passage or _in_order(parts, passage) for passage in passages)


def _in_order(parts: list[str], passage: str) -> bool:
    position = 0
    for part in parts:
        start = passage.find(part, position)
        while position and start >= 0 and _is_a_negation(passage, position, start):
            start = passage.find(part, start + 1)
        if start < 0:
            return False
        position = start + len(part) - 1
    return bool(parts)


def _is_a_negation(passage: str, start: int, end: int) -> bool:
    """Whether the omitted text is little more than a "not", without which the quotation says the opposite."""
    return end - start < 16 and not _NEGATIONS.isdisjoint(passage[start:end].split())


def _words(text: str) -> str:
    """The words and figures alone, with a space at each end so that only whole ones match."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    return f" {' '.join(_WORD.findall(plain))} "


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[0][1:]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        return " " if code in "nrt" else code

    return _without_entities(_ESCAPE.sub(character, text))


def _without_entities(text: str) -> str:
    # html.unescape alone would read the "&copy" of "?a=1&copy=2" as a sign.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
