"""Answer a question from local documents, and retrieve again when the sources fall short."""

import re

from smolagents import Model, tool

from reflexion_agent import ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.evaluators import Grounded
from reflexion_agent.tools import read_only

DOCUMENTS = {
    "https://docs.example/warranty": "The warranty on the Heron kettle lasts three years.",
    "https://docs.example/descaling": "Descale the Heron kettle once a month with white vinegar.",
    "https://docs.example/toaster": "The warranty on the Finch toaster lasts one year.",
    "https://docs.example/delivery": "Delivery takes five working days.",
}
QUESTION = "How long is the warranty on the Heron kettle? Search the documents. Answer in a sentence, with the link."
KEY_TERMS = {"warranty", "heron"}
PERIOD = re.compile(r"[\w-]+ (?:year|month|day)s?")


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


@tool
def search(query: str) -> str:
    """Finds the document that best matches a query.

    Args:
        query: A few key words.
    """
    link = max(DOCUMENTS, key=lambda link: len(words(DOCUMENTS[link]) & words(query)))
    return f"{DOCUMENTS[link]} Source: {link}"


def relevant_sources(answer: object) -> list[str]:
    """The documents that the answer cites, and that are about what was asked."""
    return [text for link, text in DOCUMENTS.items() if link in str(answer) and words(text) >= KEY_TERMS]


def sources_cover_the_question(answer: object) -> tuple[bool, str]:
    """A real link is not enough: the document behind it must be about what was asked."""
    if relevant_sources(answer):
        return True, "A cited document covers the question."
    return False, f"No cited document covers the question. Search again for: {' '.join(sorted(KEY_TERMS))}."


def repeats_its_source(answer: object) -> tuple[bool, str]:
    """Without this, a bare link would pass, and so would the right link beside a wrong answer."""
    stated = set(PERIOD.findall(str(answer).lower()))
    if stated and stated <= set(PERIOD.findall(" ".join(relevant_sources(answer)))):
        return True, "It gives the period that its source gives."
    return False, "Say how long the warranty lasts, in the words of your source, and then give the link."


def main(model: Model) -> ReflexionResult:
    evaluators = [Grounded(min_sources=1), sources_cover_the_question, repeats_its_source]
    agent = ReflexionAgent([read_only(search)], model, evaluators=evaluators, max_trials=3, max_steps=3)
    result = agent.run(QUESTION)
    show_result(result)
    return result


if __name__ == "__main__":
    main(choose_model())
