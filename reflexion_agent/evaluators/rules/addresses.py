"""The links in a passage, by how they are written and where they lead."""

import re

from reflexion_agent.evaluators.rules.document import Passage
from reflexion_agent.evaluators.rules.prose import is_url, urls_in

_MARKDOWN_LINK = re.compile(r"(!?)\[[^\[\]\n]*+\]\(([^\s)\[]++)")
_INLINE_CODE = re.compile(r"`[^`\n]*+`")
_HOST = re.compile(r"(?:\w+://)?(?:[^/@]*+@)?([^/:?#]*)")
_REAL_HOST = re.compile(r"(?:[\w-]++\.)++[^\W\d_][\w-]++|localhost|\d++(?:\.\d++){3}")
# As in "bbc.co.uk", whose owner is named one label further left.
_COUNTRY_SUFFIX = re.compile(r"(?:ac|co|com|edu|gov|net|org)\.\w\w")


def _written(passage: Passage) -> str:
    return _INLINE_CODE.sub(" ", "\n".join(block.source for block in passage.blocks if block.kind != "code"))


def _host(url: str) -> str:
    return match[1].lower() if (match := _HOST.match(url)) else ""


def leads_somewhere(target: str) -> bool:
    """Whether a link's target is an address, and not a stand-in such as "URL", "#" or "https://..."."""
    is_address = is_url(target) or (target.startswith("mailto:") and "@" in target)
    return is_address and _REAL_HOST.fullmatch(_host(target).removeprefix("www.")) is not None


def urls(passage: Passage) -> list[str]:
    return list(filter(is_url, passage.links))


def markdown_links(passage: Passage) -> list[str]:
    return [target for is_image, target in _MARKDOWN_LINK.findall(_written(passage)) if not is_image]


def bare_urls(passage: Passage) -> list[str]:
    return urls_in(_MARKDOWN_LINK.sub(" ", _written(passage)))


def by_scheme(is_https: bool, passage: Passage) -> list[str]:
    return [url for url in urls(passage) if url.lower().startswith("https://") == is_https]


def hosts(passage: Passage) -> list[str]:
    return [_host(url) for url in urls(passage) if leads_somewhere(url)]


def domains(passage: Passage) -> list[str]:
    """The site of each address, without subdomains."""
    names = (host.split(".") for host in hosts(passage))
    return [".".join(name[-3 if _COUNTRY_SUFFIX.fullmatch(".".join(name[-2:])) else -2 :]) for name in names]
