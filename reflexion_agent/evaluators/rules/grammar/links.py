"""Where links lead and how they are written: "3 different domains", "a link to python.org", "all links use https"."""

from collections.abc import Iterator, Sequence

from reflexion_agent.evaluators.rules.counts import Count, LinksTo, Mentions, Repeats
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, Unclear
from reflexion_agent.evaluators.rules.grammar.meanings import Draft, both, bounded, require, same
from reflexion_agent.evaluators.rules.grammar.tokens import Token
from reflexion_agent.evaluators.rules.prose import is_url

_DOMAINS = Count("linked domains", distinct=True)


def _site(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, Draft]]:
    if tokens[start].kind == "site":
        yield start + 1, LinksTo(tokens[start].text.removeprefix("www."))


def _address(text: str) -> Draft:
    require(is_url(text))
    return Mentions(text)


def _spread(links: Draft) -> Draft:
    if not (isinstance(links, Count) and links.unit.endswith(("links", "URLs")) and links.low > 1):
        raise Unclear
    require(links.at_most in (None, links.low))  # Four of "2 to 4 links" would need four domains.
    return both(links, Count(_DOMAINS.unit, distinct=True, at_least=links.low))


grammar = Grammar(terminals={"site": _site})
grammar.words("link", "link~ | hyperlink~ | url~")
grammar.words("domains", "(different | distinct | unique | separate) (domain~ | website~ | site~)")
grammar.words("all_links", "[all [the] | every | each | any] {link}")
grammar.define("destination", {"<site>": same, "<quote>": _address})
grammar.define("unit", {"{link} (to | from) <site>": same})
grammar.define("thing", {"(a | the) link to <quote>": _address})
grammar.define("domain_count", {"<quantity> {domains}": lambda bounds: bounded(_DOMAINS, bounds)})
grammar.define(
    "counted",
    {
        "{link} (to | from | across) <domain_count>": same,
        "<amount> [,] [each | all] (to | from | on) [a] {domains}": _spread,
    },
)
grammar.define("action", {"link* to (<destination> | <domain_count>)": same})
grammar.define("sentence", {"{all_links} [{must}] (point~ to | come~ from | span~ | cover~) <domain_count>": same})
grammar.names(
    "link_style",
    {
        Count("non-HTTPS links", at_most=0): "https [/ /]",
        Count("bare URLs", at_most=0): "[a] markdown [link~] [format | syntax]",
    },
)
grammar.define(
    "sentence",
    {
        "{all_links} [{must}] (use~ | {be} [{written}] [in | as] | (start~ | begin~) with) <link_style>": same,
        "<link_style> {link} only | [use] only <link_style> {link} [[{is}] {allowed}]": same,
    },
)
grammar.names(
    "sentence",
    {
        Repeats(
            "linked domains", at_most=1
        ): "no two {link} [{must} | may] ([come] from | [point] to | share) the same domain"
    },
)
