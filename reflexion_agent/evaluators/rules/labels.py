"""Sections in plain text, whose titles are labels such as "Pros:" and not Markdown headings."""

import re
from dataclasses import dataclass, replace

from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.rules.base import Rule
from reflexion_agent.evaluators.rules.document import Passage, title_key
from reflexion_agent.evaluators.rules.markdown import blocks_in
from reflexion_agent.evaluators.rules.prose import is_label

# A line that is a title, or that starts with one and a colon or dash.
_LABEL = re.compile(
    r"^(?P<number>\d{1,2}[.)] |[-*] )?(?P<mark>[*_]{0,2})(?P<title>(?![-+>#|])"
    r"[^\s:*_`](?:(?! - )[^\n:*_.!?,–—]){0,59}+)[*_]{0,2}"
    r"(?P<sign>(?:[:–—]| - )[*_]{0,2}|(?=[ \t]*$))[ \t]*(?P<text>.*)$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class WithPlainSections(Rule):
    """A rule about sections, from somebody who did not ask for headings. Labels will do where headings are missing."""

    rule: Rule

    def stated(self, subject: str) -> str:
        return self.rule.stated(subject)

    def findings(self, passage: Passage) -> list[Finding]:
        return self.rule.findings(self._with_headings(passage))

    def observed(self, passage: Passage) -> str:
        return self.rule.observed(self._with_headings(passage))

    def _with_headings(self, passage: Passage) -> Passage:
        """Makes a heading of the first label that the rule asks for, and of those after it that look the same."""
        named = set(map(title_key, re.findall(r'(?:titled|section|headings|then) "([^"]+)"', self.requirement)))
        missing = named - {title_key(heading.title) for heading in passage.headings}

        def is_wanted(label: re.Match[str]) -> bool:
            if named:
                return title_key(label["title"]) in missing
            return len(passage.sections) < 2 and bool(label["sign"]) and not label["text"] and is_label(label[0])

        first = next(filter(is_wanted, _LABEL.finditer(passage.source)), None)
        if first is None:
            return passage

        def as_heading(label: re.Match[str]) -> str:
            is_alike = label.start() >= first.start() and _look(label) == _look(first) and is_label(label["title"])
            is_title = is_alike or title_key(label["title"]) in named
            return f"## {label['title']}{label['sign'][:1]}\n{label['text']}" if is_title else label[0]

        return replace(passage, blocks=blocks_in(_LABEL.sub(as_heading, passage.source)))


def _look(label: re.Match[str]) -> tuple[object, ...]:
    return (
        re.sub(r"\d", "", label["number"] or ""),
        label["mark"],
        label["sign"][:1],
        bool(label["text"]),
        label["title"].isupper(),
    )
