"""How many of IFEval's instructions code reads as their authors worded them, and how many it reads otherwise.

    python benchmarks/criteria_ifeval.py FILE [--part development] [--show]

FILE is IFEval's input_data.jsonl, or some of its lines. Each sentence of each prompt is read as a criterion, and the
rules are compared with the prompt's labelled instructions. Prompts whose key divides by 4 are for developing the
grammar. The others are for reporting: change nothing on account of them.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reflexion_agent.evaluators.rules import AllOf, Count, EndsWith, LetterCase, Mentions, Rule, ValidJson, read_rule
from reflexion_agent.evaluators.rules.counts import Choice, Letter, Tally
from reflexion_agent.evaluators.rules.formats import InQuotes
from reflexion_agent.evaluators.rules.positions import StartsWith
from reflexion_agent.evaluators.rules.prose import sentences_in
from reflexion_agent.evaluators.rules.scopes import Nth, Some
from reflexion_agent.support.intervals import wilson

NO_CAPITALS = Count("capital letters", at_most=0)


def bounds(relation: str, number: int) -> dict[str, int]:
    return {"at_least": number} if relation == "at least" else {"at_most": number - 1}


def exactly(unit: str, number: int) -> Rule:
    return Count(unit, at_least=number, at_most=number)


def labelled(kind: str, given: dict) -> list[Rule]:
    """The rules that an instruction's label amounts to. None at all, if no rule says such a thing."""
    match kind.partition(":")[2]:
        case "no_comma":
            return [Count("commas", at_most=0)]
        case "number_words":
            return [Count("words", **bounds(given["relation"], given["num_words"]))]
        case "number_sentences":
            return [Count("sentences", **bounds(given["relation"], given["num_sentences"]))]
        case "capital_word_frequency":
            return [Count("words in capitals", **bounds(given["capital_relation"], given["capital_frequency"]))]
        case "frequency":
            return [Mentions(given["keyword"], **bounds(given["relation"], given["frequency"]))]
        case "letter_frequency":
            return [Letter(given["letter"], **bounds(given["let_relation"], given["let_frequency"]))]
        case "existence":
            return [Mentions(word) for word in given["keywords"]]
        case "forbidden_words":
            return [Mentions(word, at_most=0) for word in given["forbidden_words"]]
        case "number_bullet_lists":
            return [exactly("bullets", given["num_bullets"])]
        case "number_paragraphs":
            return [exactly("paragraphs", given["num_paragraphs"])]
        case "nth_paragraph_first_word":
            opening = Nth("paragraph", given["nth_paragraph"], StartsWith(given["first_word"]))
            return [exactly("paragraphs", given["num_paragraphs"]), opening]
        case "number_placeholders":
            return [Count("placeholders", at_least=given["num_placeholders"])]
        case "number_highlighted_sections":
            return [Count("highlighted spans", at_least=given["num_highlights"])]
        case "postscript":
            return [Some("line", StartsWith(given["postscript_marker"]))]
        case "end_checker":
            return [EndsWith(given["end_phrase"].strip())]
        case "constrained_response":
            return [Choice(tuple(Mentions(f"My answer is {word}") for word in ("yes", "no", "maybe")))]
        case name:
            fixed = {"title": Count("<<titles>>"), "json_format": ValidJson(), "quotation": InQuotes()}
            fixed |= {"english_lowercase": LetterCase("lower"), "english_capital": LetterCase("upper")}
            return [fixed[name]] if name in fixed else []


def demands(rule: Rule) -> Iterator[str]:
    """A rule as separate demands, without the distinctions that IFEval's labels do not make."""
    match rule:
        case AllOf(rules):
            yield from (demand for each in rules for demand in demands(each))
        case Nth("paragraph", -1, Some() as postscript):
            yield from demands(postscript)
        case Count("italic spans" | "bold spans"):
            yield from demands(replace(rule, unit="highlighted spans"))
        case Tally(at_most=int()) if rule.low:
            yield from demands(replace(rule, at_most=None))
            yield from demands(replace(rule, at_least=0))
        case ValidJson(allow_fence=True):
            yield from demands(replace(rule, allow_fence=False))
        case _:
            text = str(LetterCase("lower") if rule == NO_CAPITALS else rule)
            yield text.casefold().replace(" (same case)", "").replace('."', '"')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--part", choices=("report", "development"), default="report")
    parser.add_argument(
        "--show", action="store_true", help="list the readings that differ, and in development the misses"
    )
    arguments = parser.parse_args()
    is_development = arguments.part == "development"
    rows = map(json.loads, filter(str.strip, arguments.file.read_text(encoding="utf-8-sig").split("\n")))
    prompts = [row for row in rows if (row["key"] % 4 == 0) == is_development]
    if not prompts:
        parser.error(f"{arguments.file} has no prompts of the {arguments.part} part.")
    total, covered, read, differing = Counter(), Counter(), 0, []
    for row in prompts:
        sentences = [sentence for line in row["prompt"].splitlines() for sentence in sentences_in(line)]
        rules = {text: rule for text in sentences if (rule := read_rule(text.lstrip("0123456789.-) ")))}
        found = {demand for rule in rules.values() for demand in demands(rule)}
        asked = set()
        for kind, given in zip(row["instruction_id_list"], row["kwargs"], strict=True):
            wanted = {demand for rule in labelled(kind, given) for demand in demands(rule)}
            asked |= wanted
            total[kind] += 1
            covered[kind] += bool(wanted) and wanted <= found
            if arguments.show and is_development and not wanted <= found:
                print(f"missed: {kind} in {[text for text in sentences if text not in rules]}")
        read += len(rules)
        differing += [f"{text} -> {rule}" for text, rule in rules.items() if not set(demands(rule)) <= asked]
    for kind in sorted(total):
        print(f"{kind:<48}{covered[kind]:>4} of {total[kind]}")
    low, high = wilson(covered.total(), total.total())
    share = f"{covered.total() / total.total():.0%}; 95% interval {low:.0%} to {high:.0%}"
    print(f"Instructions read as labelled, in {len(prompts)} prompts: {covered.total()}/{total.total()} ({share})")
    print(f"Sentences read otherwise than labelled: {len(differing)}/{read}")
    if arguments.show:
        print("".join(f"differs: {line}\n" for line in differing), end="")


if __name__ == "__main__":
    main()
