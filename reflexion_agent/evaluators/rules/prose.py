"""Words, sentences and addresses in plain text. Every pattern here runs in linear time."""

import re
import unicodedata

BULLETS = "•◦▪▫‣⁃●○■□·∙➢➤►☐\uf0a7\uf0b7\uf0d8\uf0fc\uf076"
"""Those of word processors, whose symbol fonts use private code points."""

_ODD_SPACE = re.compile(r"[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_INVISIBLE = re.compile(r"[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_URL = re.compile(r"(?<![\w@./-])(?:(?:https?|ftp)://|www\.)(?:(?![,;]https?://)[^\s<>\"“”`|\\])++", re.IGNORECASE)
_AFTER_A_URL = ".,;:!?'’*_~…"
_OPENER_OF = {")": "(", "]": "[", "}": "{"}
_CHUNK = re.compile(r"\S+")
_BETWEEN_WORDS = re.compile(r"\s+|[—―]|--|(?<=[\u3040-\u9fff])|(?=[\u3040-\u9fff])")
_EDGE_QUOTES = "\"'“”‘’«»()[]{}*_"
_CITATIONS = re.compile(r"(?:\[\^?\d{1,3}\]){1,9}$")
_DOTTED = re.compile(r"(?:[^\W\d_]{1,2}\.){2,5}")
_AFTER_WIDE_STOP = re.compile(r"(?<=[。！？])(?![。！？」』”])")
_STRAIGHT = str.maketrans("‘’“”‑", "''\"\"-", "\u200b\u00ad")
_ONE_LOWER_CASE = str.maketrans("İıΣςſµ", "iiσσsμ")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_STOPS = (".", "!", "?", "…", "。", "！", "？", "।", "؟", "۔")
_HEADER_FIELD = re.compile(r"(?i)(?:subject|re|to|from|date|cc|title): ")
_IN_NAMES = ("of", "the", "and", "for", "at", "de", "van", "von")
_LONGEST_LABEL = 8

# These lead into the next word, so they never end a sentence.
_LEADING = re.compile(
    r"(?:Mr|Mrs|Ms|Mx|Dr|Prof|Mt|Rev|Gen|Sen|Rep|Gov|Capt|Lt|Sgt|(?i:vs|cf|viz|e\.g|i\.e|p\.s|p\.p\.s))\."
)
# These end a sentence only if what follows looks like the start of one.
_ABBREVIATION = re.compile(
    r"(?:etc|inc|ltd|co|corp|jr|sr|st|ave|al|approx|est|dept|ca|figs?|eq|vol|pp?|ch|ft|lbs?|oz|hrs?|mins?|tbsp|tsp"
    r"|jan|feb|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tue|thu|fri|govt|univ|blvd|rd|avg|misc|incl|excl|esp"
    r"|kg|km|cm|secs?)\.",
    re.IGNORECASE,
)
# After these, a capital and a full stop is a label, not a person's initial.
_LABELLED = re.compile(
    r"(?i)an?|vitamin|plan|option|grade|type|class|group|appendix|section|part|point|letter|hepatitis"
)
_SENTENCE_OPENER = re.compile(
    r"(?:The|A|An|It|Its|This|That|These|Those|There|They|Their|He|She|We|You|I|His|Her|Our|Your|My|But|And|So|Yet|Then"
    r"|However|In|On|At|By|For|If|When|What|Why|How|Who|After|Before|As|All|Each|Every\w*|Some|Many|Most|No|Nobody|Now"
    r"|Both|Please|Do|Is|Are|Later|Today|Next|Also)\b(?!\.)"
)


def folded(text: str) -> str:
    """The text with one kind of space, straight quotes and composed accents, for comparing."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_STRAIGHT).split())


def caseless(text: str) -> str:
    """In lower case, letter for letter. Unlike `casefold`, this keeps "Maße" apart from "Masse"."""
    return text.translate(_ONE_LOWER_CASE).lower()


def with_plain_spaces(text: str) -> str:
    return _INVISIBLE.sub("", _ODD_SPACE.sub(" ", text))


def _trimmed(url: str) -> str:
    """The address without the punctuation of the sentence around it."""
    unmatched = {closer: url.count(closer) - url.count(opener) for closer, opener in _OPENER_OF.items()}
    end = len(url)
    while url[end - 1] in _AFTER_A_URL or unmatched.get(url[end - 1], 0) > 0:
        if url[end - 1] in unmatched:
            unmatched[url[end - 1]] -= 1
        end -= 1
    return url[:end]


def urls_in(text: str) -> list[str]:
    return [url for url in map(_trimmed, _URL.findall(text)) if is_url(url)]


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def without_urls(text: str) -> str:
    return _URL.sub(lambda match: " " + match[0][len(_trimmed(match[0])) :], text)


def has_word(text: str) -> bool:
    return _LETTER_OR_DIGIT.search(text) is not None


def words_in(text: str) -> list[str]:
    """What stands between spaces or long dashes and holds a letter or digit, and each Chinese or Japanese character."""
    return list(filter(_LETTER_OR_DIGIT.search, _BETWEEN_WORDS.split(_URL.sub(_undashed, text))))


def _undashed(url: re.Match[str]) -> str:
    return url[0].replace("--", "-")


def sentences_in(text: str) -> list[str]:
    """The sentences of one paragraph. The last needs no full stop; a bare address is not a sentence."""
    text = _AFTER_WIDE_STOP.sub(" ", text)
    chunks = list(_CHUNK.finditer(text))
    uses_capitals = text != text.lower()
    sentences, start = [], 0
    for before, chunk, following in zip([None, *chunks], chunks, chunks[1:], strict=False):
        if chunk[0][-1].isalnum():
            continue
        previous = before[0] if before and before.end() != start else ""
        if _ends_sentence(previous, chunk[0], following[0], uses_capitals):
            sentences.append(text[start : chunk.end()])
            start = chunk.end()
    sentences.append(text[start:])
    return [sentence.strip() for sentence in sentences if has_word(_CITATIONS.sub("", without_urls(sentence)))]


def has_stop(text: str) -> bool:
    return _CITATIONS.sub("", text).rstrip(_EDGE_QUOTES).endswith(_STOPS)


def is_fragment(line: str) -> bool:
    """Whether a line is short and does not end as a sentence does."""
    last = "".join(line.split()[-1:])
    is_ended = has_stop(line) and not (_ABBREVIATION.fullmatch(last) or _DOTTED.fullmatch(last))
    is_short = len(words_in(line)) <= _LONGEST_LABEL or _HEADER_FIELD.match(line) is not None
    return is_short and not is_ended and not line.lower().startswith(("p.s", "p.p.s"))


def is_label(line: str) -> bool:
    """Whether a line is plainly a greeting, sign-off, name, date or title."""
    words = words_in(line)
    is_name = line != line.lower() and not any(word.islower() and word not in _IN_NAMES for word in words)
    return is_fragment(line) and bool(len(words) <= 2 or is_name or line.endswith(",") or _HEADER_FIELD.match(line))


def _ends_sentence(previous: str, chunk: str, following: str, uses_capitals: bool) -> bool:
    uncited = _CITATIONS.sub("", chunk)
    word, following = uncited.strip(_EDGE_QUOTES), following.lstrip(_EDGE_QUOTES)
    if not word.endswith(_STOPS) or _LEADING.fullmatch(word):
        return False
    if word.endswith(("..", "…")):
        return following[:1].isupper()
    if not uncited.endswith(word):
        return not (uses_capitals and following[:1].islower())  # "Stop!" she said.
    if word in ("No.", "Mar.", "Art."):
        return not following[:1].isdigit()
    if word[:-1].isdigit() and word.endswith("."):
        return bool(previous) or len(word) > 3  # The "2." of a list written on one line.
    is_initial = len(word) == 2 and word[0].isupper() and word.endswith(".") and word != "I."
    if is_initial and _LABELLED.fullmatch(previous):
        return True
    if is_initial or word == "St." or (_DOTTED.fullmatch(word) and word[0].isupper()):
        return _SENTENCE_OPENER.match(following) is not None
    if _ABBREVIATION.fullmatch(word) or _DOTTED.fullmatch(word):
        return following[:1].isupper()
    return True
