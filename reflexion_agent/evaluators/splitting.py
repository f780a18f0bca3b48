"""Success criteria, as people type them, split into items that each stand alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from reflexion_agent.core.text import MAX_CRITERIA, MAX_CRITERIA_CHARS
from reflexion_agent.evaluators.rules import read_rule
from reflexion_agent.evaluators.rules.prose import BULLETS, with_plain_spaces

_MARKER = re.compile(
    rf"(?:(?:[-*+–—] +|[{BULLETS}] *)(?:\[[ xX]?\] +)?|\[[ xX]?\] +"
    r"|(?!0\.\d|1\.0\))(?P<number>\d{1,3}(?:\.\d{1,2})*(?:[.)] +|(?<=\.\d)  +)|\(\d{1,3}\) *|\d{1,3}[.)](?=[^\W\d]))"
    r"|(?P<hollow>[o§Øü]  +)"  # Word's other bullets, without the fonts that draw them.
    r"|(?P<letter>\(?(?:[a-zA-Z]|[ivx]{2,4})\) +|(?:[a-zA-H]|[ivx]{2,4}|[IVX]{2,4})\. +|I\.  +))(?=\S)"
)
_QUOTATION = re.compile(r'"[^"]*"|“[^“”]*”|«[^«»]*»|`[^`]*`')
_QUOTE_OR_NUMBER = re.compile(rf"{_QUOTATION.pattern}|(?<!\S)(?P<open>\(?)(?P<number>\d{{1,3}})(?P<close>[.)]) +(?=\S)")
_UNFINISHED = re.compile(
    r"(?:,|\b(?:and|or|but|nor|the|an?|of|to|than|at|in|with|for|by|from|least|most|must|should|not|no|each|every"
    r"|exactly|between|unless|if|except|is|are|be|has|have))$"
)
_CONTINUATION = re.compile(r"(?:and|or|but|nor|unless|except|than|which|that|of|to|per|otherwise)\b|\(")
# Under such a lead-in the lines are alternatives or a sequence, so no line is a requirement by itself.
_BINDS_ITS_LINES = re.compile(
    r"\b(?:either|(?:one|two|three|four|five|\d+|some)(?: or more)? of|in (?:this|that|the following) order|in order"
    r"|only|exactly these|(?:score|rate|grade|scale)\b.{0,40}\b[01] ?(?:to|-|–) ?\d+)\b",
    re.IGNORECASE,
)
_LIST = r"(?:criteria|requirements|rules|constraints|checklist|guidelines|conditions|instructions|rubric)"
_LABEL = re.compile(rf"(?i)\**(?:\w+ )?{_LIST}\**")
_ANSWER = r"(?:it|you|(?:(?:the|your|a)\ )?(?:(?:final|good)\ )?(?:answer|response|output|result|reply|text))"
# A lead-in that only announces the list. "Title rules" and "Optional criteria" say more, and are not among these.
_NEUTRAL = re.compile(
    rf"""(?ix)
    (?:please\ )?(?:(?:make\ sure|ensure)\ (?:that\ )?)?
    (?:here\ (?:are|is)\ |(?:{_ANSWER}\ )?(?:(?:must|should|shall|has\ to|needs\ to)\ )?
       (?:meet|satisfy|satisfie|follow|obey|fulfill?|respect|observe|adheres?\ to|compl(?:y|ies)\ with)s?\ )?
    (?:(?:all|each)\ (?:of\ )?)?(?:(?:the|my|our)\ )?
    (?:(?:(?:these|following)\ )?
       (?:(?:success|acceptance|evaluation|grading|quality|general|hard|mandatory|additional|other|answer|output
           |response|format|formatting|style|content)\ )?{_LIST}
      |these|following)
    (?:\ (?:for\ (?:success|{_ANSWER})|below))?(?:\ (?:are|is|apply|must\ (?:all\ )?be\ met))?(?:\ as\ follows)?
    """
)
# Over lines that have no markers, "Red flags" has the form of "Short sentences". Only its words mark a heading.
_TITLE = re.compile(
    r"""(?ix)
    \*\*[^*]+\*\*
    | (?:\w+\ ){0,4}(?:avoid|not\ to\ \w+|don['’]?ts|never|(?:do|does|must|should|may|shall)(?:\ not|n['’]t))
    | (?:what|things)\ (?:\w+\ ){0,3}(?:not|never|\w+n['’]t)(?:\ \w+){1,2}
    | forbidden|banned|prohibited|optional|not\ allowed|nice[\ -]to[\ -]haves?|bonus(?:\ points)?
    | (?:(?:common|known|typical|automatic|instant)\ )?
      (?:red\ flags|deal[\ -]?breakers|pitfalls|mistakes|fails|failures|disqualifiers|anti-?patterns|exclusions)
    """
)
_POINTS_AHEAD = re.compile(r"(?i)\b(?:these|following|below|follows)\b")
_ALTERNATIVE = re.compile(r"(?i:or|otherwise|alternatively)\b")
_SCORE = r"(?:\d{1,3}(?:\.\d+)?|\.\d+)(?:\ ?(?:[-–/]|to)\ ?\d{1,3}(?:\.\d+)?)?"
_GRADE = (
    r"(?:grade\ )?(?-i:[A-F][+-]?)|pass(?:es|ing)?|fail(?:s|ing)?|(?:very\ )?(?:poor|bad|weak|good|strong)"
    r"|fair|okay|average|great|excellent|outstanding|exemplary|perfect|proficient|developing|best|worst|low|medium|high"
    r"|(?:un|in)?(?:acceptable|satisfactory|adequate|correct)|needs\ (?:work|improvement)|\w+\ expectations"
    r"|(?:full|partial|no)\ (?:credit|marks)"
)
_DESCRIBES_A_SCORE = re.compile(
    rf"""(?ix)
    ^\W*(?:\w+\ \()?{_SCORE}(?:\ (?:points?|stars?))?[*)\ ]*+(?:[:=|→]|[-–—]>?\ |(?:if|when|for|means)\b)\ *+(?!\d)
    | ^\W*(?:{_GRADE})[*\ ]*+(?:[:=|→]|[-–—]>?\ |\(\d|(?:if|when|means)\b)
    | ^\W*(?:0\.\d+|1\.0)\b | [:=(]\ ?(?:0\.\d+|1\.0)\W*$
    | \b(?:score[sd]?|rat(?:e|ed|ing)|grade)\ (?:(?:it|of|is|as|a)\ )*+\**{_SCORE}
      (?:[*\ ]*+(?:[:=.,(–—-]|$)|\ (?:if|when|for|means|is)\b)
    | \b(?:give|award|assign|return|gets?)\ (?:it\ )?(?:a\ )?(?:[01]\.\d+|\d+\ points?|\d+(?=\ if\b))\b
    """
)
_SHOUTED = re.compile(r"(?P<modal>MUST|SHOULD|SHALL|MAY)\b|[A-Z]{2,}\b")
_QUOTES = tuple("\"'“‘«`")
_WRAP_WIDTH = 40
_MAX_LINES = 5 * MAX_CRITERIA
_MAX_DEPTH = 8


@dataclass
class _Entry:
    text: str
    indent: int
    marker: str = ""
    """The kind of marker that it had: "bullet", "hollow", "number", "letter", or none."""
    after_gap: bool = False
    underlined: bool = False
    children: list["_Entry"] = field(default_factory=list)

    @property
    def leads_in(self) -> bool:
        is_title = self.underlined or (not self.marker and _TITLE.fullmatch(self.text))
        return (
            self.text.rstrip("*_").endswith(":")
            or bool(self.level)
            or self._announces_a_list
            or bool(is_title and not self.is_rule)
        )

    @property
    def is_rule(self) -> bool:
        return read_rule(self.text) is not None

    @property
    def is_neutral(self) -> bool:
        return _NEUTRAL.fullmatch(self.text.strip("#*_:. ")) is not None

    @property
    def _announces_a_list(self) -> bool:
        """Without a colon, "Requirements" and "Follow these rules." do; "Follow the rules" is a criterion."""
        return (
            not self.marker and self.is_neutral and bool(_LABEL.fullmatch(self.text) or _POINTS_AHEAD.search(self.text))
        )

    @property
    def is_open_ended(self) -> bool:
        """Whether it leads into a list even without a colon, as "The answer must not" does."""
        return bool(_UNFINISHED.search(self.text[-12:]) or _LABEL.fullmatch(self.text))

    @property
    def lines(self) -> list[str]:
        return [self.text, *(line for child in self.children for line in child.lines)]

    @property
    def level(self) -> int:
        """A Markdown heading's number of # signs, or 0."""
        return self.text.index(" ") if re.match(r"#{1,6} ", self.text) else 0


def split_criteria(criteria: str | Sequence[str]) -> tuple[str, ...]:
    """The items of the criteria, without their markers. A lead-in that carries meaning is repeated before each item."""
    texts = _checked(criteria)
    if _is_a_scale([text for text in texts if "\n" not in text.strip()]):
        texts = ["\n".join(texts)]
    outlines = [_entries(text) for text in texts]
    if any(entries[-1].leads_in for entries in outlines[:-1] if entries):  # The strings are the lines of one text.
        outlines = [_entries("\n".join(texts))]
    if sum(map(len, outlines)) <= _MAX_LINES:
        items = tuple(item for entries in outlines for item in _all_items(_nested(entries)))
        if len(items) <= MAX_CRITERIA:
            return items
    raise ValueError(f"There are too many criteria; the limit is {MAX_CRITERIA}. Merge or remove some.")


def _checked(criteria: object) -> Sequence[str]:
    texts = [criteria] if isinstance(criteria, str) else criteria
    if not isinstance(texts, Sequence) or isinstance(texts, bytes | bytearray):
        raise TypeError(f"success_criteria must be a string or a list of strings, not {type(criteria).__name__}.")
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(
                f"Each criterion must be a string, not {type(text).__name__}. Pass functions and rules as evaluators=."
            )
    if (size := sum(map(len, texts))) > MAX_CRITERIA_CHARS:
        raise ValueError(f"The criteria have {size:,} characters; the limit is {MAX_CRITERIA_CHARS:,}. Shorten them.")
    return texts


def _lines(text: str) -> list[str]:
    """The lines, without the indent that a triple-quoted string gives to all but the first."""
    first, *rest = re.sub(r"(?<=\S)\t", "  ", with_plain_spaces(text)).expandtabs(4).splitlines() or [""]
    filled = [line for line in rest if line.strip()]
    margin = min(map(_indent, filled), default=0)
    kinds_at_margin = {_marker_kind(line.strip()) for line in filled if _indent(line) == margin}
    if not _indent(first) and _marker_kind(first) in kinds_at_margin and not _Entry(first.strip(), 0).leads_in:
        first = " " * margin + first
    return [piece for line in (first, *rest) for piece in _unfolded(line.rstrip())]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _marker_kind(text: str) -> str:
    marker = _MARKER.match(text)
    return (marker.lastgroup or "bullet") if marker else ""


def _unfolded(line: str) -> list[str]:
    """A line such as "1. Be brief. 2. Be kind." as one line for each item."""
    candidates = [match for match in _QUOTE_OR_NUMBER.finditer(line) if match["number"]]
    if not candidates or line[: candidates[0].start()].strip()[-1:] not in ("", ":"):
        return [line]
    markers = candidates[:1]
    for match, following in zip(candidates[1:], [*candidates[2:], None], strict=False):
        last = markers[-1]
        is_next = int(match["number"]) == int(last["number"]) + 1 and match["close"] == last["close"]
        # In "1. Count to 2. 2. Stop.", the first "2." ends a sentence.
        is_doubled = following and following.start() == match.end() and following["number"] == match["number"]
        is_wanted = _UNFINISHED.search(line[max(match.start() - 12, 0) : match.start()].rstrip(", "))
        if is_next and not is_doubled and (not is_wanted or is_wanted[0] in ("and", "or")):
            markers.append(match)
    if len(markers) == 1:
        return [line]
    cuts = [0, *(match.start() for match in markers), len(line)]
    pieces = (line[start:end].strip() for start, end in pairwise(cuts))
    return [" " * _indent(line) + piece for piece in pieces if piece]


def _entries(text: str) -> list[_Entry]:
    """One entry for each line, with wrapped lines put together again."""
    entries: list[_Entry] = []
    previous = ""
    for line in _lines(text):
        words = line.strip()
        marker = _MARKER.match(words)
        unmarked = words[marker.end() :] if marker else words
        if not words.strip("-=_* "):
            if previous and not entries[-1].marker and (words[:3] == "===" or words[:4] == "----"):
                entries[-1].underlined = True
            line = ""
        elif not marker and previous and _continues(entries[-1], previous, line):
            entries[-1].text += f" {words}"
        elif entries and _is_alternative(entries[-1].text, unmarked):
            entries[-1].text += f" {unmarked}"
        else:
            entries.append(_Entry(unmarked, _indent(line), _marker_kind(words), not previous))
        previous = line
    return entries


def _is_alternative(before: str, text: str) -> bool:
    return before[-3:].lower() == " or" or _ALTERNATIVE.match(text) is not None


def _continues(entry: _Entry, previous: str, line: str) -> bool:
    words = line.strip()
    if entry.leads_in or _Entry(words, 0).level or (_TITLE.fullmatch(words) and _indent(line) <= entry.indent):
        return False
    if _indent(line) > entry.indent or _CONTINUATION.match(words):
        return True
    if previous.endswith((".", "!", "?", ";")) or words.endswith(":"):
        return False
    if _UNFINISHED.search(previous[-12:]):
        return True
    if words.startswith(_QUOTES):  # Unless it is the next of a list of quotations.
        return not (entry.text.startswith(_QUOTES) or entry.is_rule or _Entry(words, 0).is_rule)
    may_be_wrapped = entry.text[0].isupper() and (len(previous) >= _WRAP_WIDTH or words.endswith("."))
    if words[0].islower():
        return bool(entry.marker) or may_be_wrapped
    # A word in capitals, such as MUST or JSON, is written so in the middle of a sentence too.
    shouted = _SHOUTED.match(words)
    return bool(shouted and (shouted["modal"] or may_be_wrapped) and not (_SHOUTED.match(entry.text) or entry.is_rule))


def _nested(entries: list[_Entry]) -> list[_Entry]:
    root = _Entry("", -1)
    path = [root]
    for entry in entries:
        for depth, outer in enumerate(path):
            if entry.marker and (outer.marker, outer.indent) == (entry.marker, entry.indent):  # Its list goes on.
                del path[depth:]
        while len(path) > _MAX_DEPTH or (len(path) > 1 and not _belongs_to(path[-1], entry)):
            path.pop()
        path[-1].children.append(entry)
        path.append(entry)
    return root.children


def _belongs_to(parent: _Entry, entry: _Entry) -> bool:
    if entry.level:
        return 0 < parent.level < entry.level
    if parent.level or entry.indent > parent.indent:
        return True
    if parent.children:
        sibling = parent.children[0]
        starts_anew = not entry.marker and (entry.leads_in or entry.after_gap)
        return (entry.indent, entry.marker) == (sibling.indent, sibling.marker) and not starts_anew
    if entry.marker == parent.marker:
        return not parent.marker and parent.leads_in
    # What stands over a list may turn its items round, as "Things to avoid" does, unless it is a rule by itself.
    return parent.leads_in or (bool(entry.marker) and not parent.is_rule)


def _all_items(entries: list[_Entry]) -> list[str]:
    """A scale's scores exclude each other, and the text around it says how to use them. So all of that is one item."""
    outermost = [[entry.text] if entry.marker else entry.lines for entry in entries]
    if _is_a_scale([line for lines in outermost for line in lines]):
        return [_on_one_line(entries)]
    return [item for entry in entries for item in _items(entry)]


def _is_a_scale(lines: Sequence[str]) -> bool:
    return sum(1 for line in lines if _DESCRIBES_A_SCORE.search(_QUOTATION.sub('""', line))) > 1


def _on_one_line(entries: list[_Entry]) -> str:
    lines = [line for entry in entries for line in entry.lines]
    return " ".join([*(line if line.endswith(tuple(".:;,!?")) else f"{line};" for line in lines[:-1]), lines[-1]])


def _items(entry: _Entry) -> Iterator[str]:
    if _is_a_scale(entry.lines):
        yield _on_one_line([entry])
        return
    children = [item for child in entry.children for item in _items(child)]
    lead = entry.text.lstrip("# ") if entry.level else entry.text
    is_title = not entry.marker and not lead.endswith((".", "!", "?"))
    if not children:
        yield lead
    elif entry.is_neutral and (entry.leads_in or is_title):
        yield from children
    elif (entry.leads_in or entry.is_open_ended or is_title) and not _BINDS_ITS_LINES.search(lead):
        yield from (f"{lead.strip('*_:')}: {child}" for child in children)
    else:
        yield f"{lead.rstrip(':.')}: {'; '.join(children)}"
