"""Answer a question from local documents, and retrieve again when the sources fall short."""

import re

from smolagents import Model, tool

from reflexion_agent import ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.evaluators import Grounded

DOCUMENTS = {
    "https://docs.example/warranty": "The warranty on the Heron kettle lasts three years.",
    "https://docs.example/descaling": "Descale the Heron kettle once a month with white vinegar.",
    "https://docs.example/toaster": "The warranty on the Finch toaster lasts one year.",
    "https://docs.example/delivery": "Delivery takes five working days.",
}
QUESTION = "How long is the warranty on the Heron kettle? Search the documents, and give the link to your source."
KEY_TERMS = {"warranty", "heron"}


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


def sources_cover_the_question(answer: object) -> tuple[bool, str]:
    """A real link is not enough: the document behind it must be about what was asked."""
    cited = [text for link, text in DOCUMENTS.items() if link in str(answer)]
    if any(words(text) >= KEY_TERMS for text in cited):
        return True, "A cited document covers the question."
    return False, f"No cited document covers the question. Search again for: {' '.join(sorted(KEY_TERMS))}."


def main(model: Model) -> ReflexionResult:
    evaluators = [Grounded(min_sources=1), sources_cover_the_question]
    agent = ReflexionAgent([search], model, evaluators=evaluators, max_trials=3, max_steps=3)
    result = agent.run(QUESTION)
    show_result(result)
    return result


if __name__ == "__main__":
    main(choose_model())
