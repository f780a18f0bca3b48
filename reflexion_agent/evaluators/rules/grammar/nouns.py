"""What can be counted, in the words that people use for it."""

from collections.abc import Iterator, Sequence

from reflexion_agent.evaluators.rules.counts import Count, Mentions
from reflexion_agent.evaluators.rules.document import plain
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import Draft, either, require, same, unit_of
from reflexion_agent.evaluators.rules.grammar.tokens import Token
from reflexion_agent.evaluators.rules.prose import has_word
from reflexion_agent.evaluators.rules.units import UNITS

_UNITS = {
    "words": "word~",
    "characters": "(character~ | char~) [{spaces_too}]",
    "non-space characters": "(character~ | char~) [,] (excluding | not (counting | including) | without)"
    " (spaces | whitespace) | (character~ | char~) [,] spaces (excluded | do not count)"
    " | non (space | whitespace) character~",
    "non-ASCII characters": "non ascii (character~ | char~)",
    "letters": "letters",
    "sentences": "sentence~",
    "lines": "[non (empty | blank)] line~ [of text]",
    "paragraphs": "(paragraph~ | para~)"
    " [[,] [each] separated (by | with) ([a] blank line~ | two (new lines | newlines))]",
    "sections": "[headed | titled] section~ | section~ with (headings | headers)",
    "headings": "[section] {heading}",
    "Markdown headings": "markdown [section] {heading}",
    "list items": "list (item~ | entry | entries)",
    "bullets": "[markdown] {bullet} [in markdown [format]]",
    "numbered items": "{numbered_item}",
    "nested items": "(nested | sub) ({bullet} | list~ | [list] item~)",
    "lists": "[markdown | {either_kind}] list~ [formatting]"
    " | list~ [of any (kind | sort)] [, | -] [whether] {either_kind}",
    "bulleted lists": "{bulleted_list}",
    "numbered lists": "{numbered_list}",
    "code blocks": "[fenced | markdown] code (block~ | fence~) | markdown fence~",
    "tables": "[markdown] table~",
    "dividers": "horizontal rule~",
    "bold spans": "(bold | bolded) (text | phrase~ | span~ | term~ | formatting) | bolding",
    "italic spans": "(italic | italicized | italicised) (text [section~] | phrase~ | span~) | italics",
    "inline code spans": "inline code [span~]",
    "images": "(markdown | embedded) image~",
    "block quotes": "[markdown] (blockquote~ | block quote~)",
    "links": "[source] (link~ | hyperlink~)",
    "URLs": "[source | full] url~ | web (link~ | address~)",
    "Markdown links": "(markdown [formatted | style] | inline markdown) (link~ | hyperlink~)"
    " | link~ in markdown [format | syntax]",
    "bare URLs": "(bare | raw | naked) (url~ | link~)",
    "HTTPS links": "https [/ /] (link~ | url~) | (link~ | url~) (starting | beginning) with https [/ /]",
    "non-HTTPS links": "(non https | (plain | insecure) http | http / /) (link~ | url~)",
    "email addresses": "(email | e mail) address~",
    "figures": "[numeric | numerical] figure~ [number~] | number~ | (numeric | numerical) value~",
    "percentages": "percentage~ [%] | (number~ | figure~) with a (% | percent) sign"
    " | (percentage | percent | %) (figure~ | value~)"
    " | (figure | number | statistic) [expressed | written | given] as a percentage",
    "dollar amounts": "(dollar | $ | usd) (amount~ | figure~ | value~)"
    " | (amount~ | price~ | figure~) in (dollars | usd)",
    "YYYY-MM-DD dates": "date~ (in [the] [format] | formatted as) yyyy mm dd [format] | yyyy mm dd date~",
    "digits": "[numeric | numerical] digit~ [0 - 9]",
    "questions": "question~",
    "hashtags": "hashtag~",
    "emoji": "emoji~",
    "placeholders": "placeholder~ [[,] ((represented | marked) (by | with) | [enclosed] in | with) [square] brackets]"
    " | bracketed placeholder~",
    "<<titles>>": "title [,] [wrapped | contained | enclosed] {in_angle_brackets}",
    "words in capitals": "word~ [written] (in {capitals} | with all {capitals}) | {shouted} [{shouted}] word~",
    "commas": "comma~",
    "full stops": "full stop~ | period~",
    "semicolons": "semicolon~ | semi colon~",
    "colons": "colon~",
    "exclamation marks": "exclamation (mark~ | point~) [!]",
    "question marks": "question mark~ [?]",
    "quotation marks": "[double] (quotation | quote) mark~ | double quote~",
    "apostrophes": "apostrophe~",
    "parentheses": "parenthesis | parentheses | round bracket~",
    "square brackets": "square bracket~",
    "ellipses": "ellipsis | ellipses",
    "em dashes": "(em dash~ | emdash~) [character~] [-]",
    "en dashes": "en dash~",
    "dashes": "dash~",
    "hyphens": "hyphen~",
    "ampersands": "ampersand~",
    "asterisks": "asterisk~",
    "line breaks": "line break~ | newline~",
    "blank lines": "(blank | empty) line~",
}
# "Use capital letters" asks for more than one of them, so these are read only when counted or forbidden.
_VAGUE_UNLESS_COUNTED = {
    "capital letters": "(capital | uppercase | upper case | capitalized) (letter~ | character~) | uppercase",
    "lowercase letters": "(lowercase | lower case | small) (letter~ | character~) | lowercase",
    "punctuation marks": "punctuation [mark~]",
    "Markdown marks": "markdown [formatting | syntax]",
    "digits": "numeral~",
    "bold spans": "bold",
}
MAY_BE_DISTINCT = (
    "links",
    "URLs",
    "words",
    "figures",
    "percentages",
    "hashtags",
    "emoji",
    "headings",
    "Markdown links",
    "HTTPS links",
    "dollar amounts",
    "email addresses",
)
_SIGNS = {
    "%": "[the] (percent | %) (sign~ | symbol~)",
    "$": "[the] (dollar | $) (sign~ | symbol~)",
    "_": "underscore~",
    "`": "backtick~",
}
_KNOWN_BY_SHAPE = ("dollar amounts", "percentages", "hashtags", "placeholders")


def _sample(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    """A few tokens as they were written, such as "$4.99"."""
    for end in range(start + 1, min(start + 5, len(tokens)) + 1):
        yield end, "".join(token.text for token in tokens[start:end])


def _illustrated(unit: Draft, sample: str) -> Draft:
    """A sample adds nothing if it is just one of the things counted, as in "a percentage, like 25%"."""
    name = unit_of(unit)
    require(name in _KNOWN_BY_SHAPE or (not has_word(sample) and name not in ("characters", "punctuation marks")))
    require(list(UNITS[name].find(plain(sample))) == [sample])
    return unit


def _shown(unit: Draft, sign: str) -> Draft:
    require(not has_word(sign) and unit_of(unit) != "emoji")
    return _illustrated(unit, sign)


def _same_level(level: int, again: int | None, later: int | None) -> Draft:
    require({again, later} <= {level, None})
    return Count(f"level-{level} headings")


def _level(number: int) -> int:
    require(1 <= number <= 6)
    return number


grammar = Grammar(terminals={"sample": _sample})
grammar.words("spaces", "(spaces | whitespace) [and punctuation] | punctuation and (spaces | whitespace)")
grammar.words(
    "spaces_too", "[,] ((including | incl [.] | counting | with) {spaces} | {spaces} (included | count | and all))"
)
grammar.words(
    "either_kind",
    "(bulleted | bullet | unordered) or (numbered | ordered) | (numbered | ordered) or (bulleted | bullet | unordered)",
)
grammar.words(
    "shouted", "all caps | [all | fully] (uppercase | upper case) | all capital | fully (capitalized | capitalised)"
)
grammar.words("in_angle_brackets", "(in | inside | within) double (angular | angle | angled) brackets")
grammar.words("such_as", "[, | -] (like | such as | eg [,] | for (example | instance) [,])")
grammar.words("heading", "heading~ | header~ | section title~")
grammar.words("bullet", "bullet~ | (bullet | bulleted) (point~ | pt~ | [list] item~) | bulletpoint~")
grammar.words("numbered_item", "numbered ([list] item~ | point~ | step~ | entry | entries | bullet~ | bullet point~)")
grammar.words("bulleted_list", "(bullet [point] | bulleted | unordered) list~")
grammar.words("numbered_list", "(numbered | ordered) list~")
grammar.words(
    "capitals", "[all] (caps | capitals | (capital | uppercase | upper case) letters | uppercase | upper case)"
)
grammar.names("level", {level: f"h{level} | {'#' * level}" for level in range(1, 7)} | {1: "h1 | # | top level"})
grammar.names("level_tag", {level: f"h{level} | h{level}s" for level in range(1, 7)})
grammar.define("level", {"level <simple_number>": _level, "<ordinal> level": _level})
grammar.names("plain_unit", {Count(unit): pattern for unit, pattern in _UNITS.items()})
grammar.names("plain_unit", {either(Count(unit)): pattern for unit, pattern in _VAGUE_UNLESS_COUNTED.items()})
grammar.define(
    "plain_unit",
    {
        "[markdown] <level> [<level>] [markdown | section | level] ({heading} | subheading~ | title)"
        " [[using] <level>]": _same_level,
        "<level_tag> | {heading} at <level>": lambda level: Count(f"level-{level} headings"),
    },
)
grammar.names("unit", {Mentions(sign): pattern for sign, pattern in _SIGNS.items()})
grammar.names("distinct_unit", {Count(unit, distinct=True): _UNITS[unit] for unit in MAY_BE_DISTINCT})
grammar.define(
    "unit",
    {
        "[total] <plain_unit>": same,
        "<plain_unit> {such_as} <sample>": _illustrated,
        "<plain_unit> <sample>": _shown,
        "(separate | distinct) paragraph~": lambda: Count("paragraphs"),
        "(distinct | different | unique | separate) <distinct_unit>": same,
        "(occurrence~ | instance~ | use~ | mention~) of <phrase>": same,
    },
)
