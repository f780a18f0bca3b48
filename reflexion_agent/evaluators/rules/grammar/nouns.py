"""What can be counted, in the words that people use for it."""

from reflexion_agent.evaluators.rules.counts import Count
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import either, require, same

_UNITS = {
    "words": "word~",
    "characters": "(character~ | char~) [[,] ((including | incl [.] | counting | with) (spaces | whitespace)"
    " | spaces (included | count))]",
    "non-space characters": "(character~ | char~) [,] (excluding | not (counting | including) | without)"
    " (spaces | whitespace) | (character~ | char~) [,] spaces (excluded | do not count)"
    " | non (space | whitespace) character~",
    "letters": "letters",
    "sentences": "sentence~",
    "lines": "[non (empty | blank)] line~ [of text]",
    "paragraphs": "(paragraph~ | para~)"
    " [[,] [each] separated (by | with) ([a] blank line~ | two (new lines | newlines))]",
    "sections": "[headed | titled] section~ | section~ with (headings | headers)",
    "headings": "[section] {heading}",
    "Markdown headings": "markdown [section] {heading}",
    "list items": "list (item~ | entry | entries) | item~ in (a | the) list",
    "bullets": "[markdown] {bullet} [in markdown [format]]",
    "numbered items": "{numbered_item}",
    "nested items": "(nested | sub) ({bullet} | list~ | [list] item~)",
    "lists": "[markdown] list~",
    "bulleted lists": "{bulleted_list}",
    "numbered lists": "{numbered_list}",
    "code blocks": "[fenced | markdown] code (block~ | fence~) | markdown fence~",
    "tables": "[markdown] table~",
    "dividers": "horizontal rule~",
    "bold spans": "(bold | bolded) (text | phrase~ | span~ | term~ | formatting) | bolding",
    "italic spans": "(italic | italicized | italicised) (text [section~] | phrase~ | span~) | italics",
    "links": "link~ | hyperlink~",
    "URLs": "url~ | web (link~ | address~)",
    "email addresses": "(email | e mail) address~",
    "figures": "[numeric | numerical] figure~ | number~ | (numeric | numerical) value~",
    "percentages": "percentage~ | (percentage | percent | %) (figure~ | value~)",
    "digits": "[numeric | numerical] digit~",
    "questions": "question~",
    "hashtags": "hashtag~",
    "emoji": "emoji~",
    "placeholders": "placeholder~ [(represented by | in | with) [square] brackets] | bracketed placeholder~",
    "<<titles>>": "title [,] [wrapped | contained | enclosed] in double (angular | angle) brackets",
    "words in capitals": "word~ [written] (in {capitals} | with all {capitals})"
    " | (all caps | [all] uppercase | upper case | all capital) word~",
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
    "em dashes": "(em dash~ | emdash~) [-]",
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
    "lowercase letters": "(lowercase | lower case | small) (letter~ | character~)",
    "punctuation marks": "punctuation [mark~]",
    "Markdown marks": "markdown [formatting | syntax]",
    "digits": "numeral~",
    "bold spans": "bold",
}
_MAY_BE_DISTINCT = ("links", "URLs", "words", "figures", "percentages", "hashtags", "emoji", "headings")


def _level(number: int) -> int:
    require(1 <= number <= 6)
    return number


grammar = Grammar()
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
    {"[markdown] <level> [markdown] {heading} | <level_tag>": lambda level: Count(f"level-{level} headings")},
)
grammar.names("distinct_unit", {Count(unit, distinct=True): _UNITS[unit] for unit in _MAY_BE_DISTINCT})
grammar.define(
    "unit",
    {
        "[total] <plain_unit>": same,
        "(separate | distinct) paragraph~": lambda: Count("paragraphs"),
        "(distinct | different | unique | separate) <distinct_unit>": same,
        "(occurrence~ | instance~ | use~ | mention~) of <phrase>": same,
    },
)
