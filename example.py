"""Ask how to handle the climate crisis, and watch the agent check its answer, reflect and try again.

With no key this runs the embedded model on a few bundled notes. With a hosted model it searches the web.
"""

import argparse
import re
import sys

# Before smolagents, whose import would end in a traceback at a .env that is not UTF-8.
from reflexion_agent import Context, LocalModel, ModelError, ReflexionAgent, choose_model, show_event, show_result
from reflexion_agent.evaluators import Grounded
from reflexion_agent.events import Event, ReflectionWritten
from reflexion_agent.small import TextPrinter
from reflexion_agent.tools import read_only

# isort: split
from smolagents import DuckDuckGoSearchTool, LogLevel

from examples.climate_notes import search_notes

TASK = "How should we handle the climate crisis?"
# The embedded model is slow, and invents the quotations that it gives.
BREVITY = " Answer in your own words, in under 150 words, and use no quotations."

CRITERIA = """
1. It begins with a short introduction to the problem.
2. It proposes at least 3 specific strategies.
3. Each strategy is explained briefly, in 2 to 3 sentences.
4. It mentions at least 2 specific sources, such as reports or organisations.
5. It is organised in clear sections.
"""

VERY_STRICT_CRITERIA = """
1. It opens with a section titled "Introduction".
2. The "Strategies" section has exactly 5 numbered items.
3. Each numbered item in the "Strategies" section has exactly 3 sentences.
4. It has at least 4 different URLs.
5. It gives at least 3 figures.
6. It mentions "Paris Agreement" and "Kyoto Protocol".
7. It ends with a section titled "Conclusion".
8. It has at most 450 words.
"""


def forced_failure(answer: object, context: Context) -> tuple[bool, str]:
    """An evaluator is any function of the answer. This one rejects the first, whatever it says."""
    if context.trial == 1:
        return False, "This failure was forced by --force-reflection. Make the answer more specific."
    return True, "Only the first trial is forced to fail."


class Reflections:
    """Follows the run, so as to reject an answer into which a reflection was pasted."""

    def __init__(self) -> None:
        self.sentences: list[str] = []

    def on_event(self, event: Event) -> None:
        if isinstance(event, ReflectionWritten):
            self.sentences += [each for each in re.split(r"(?<=[.!?])\s+", event.note.text) if len(each.split()) > 7]
        show_event(event)

    def no_pasted_reflection(self, answer: object) -> tuple[bool, str]:
        if any(sentence in str(answer) for sentence in self.sentences):
            return False, "Write only the answer, and leave out the notes on earlier attempts."
        return True, "It repeats no sentence of a reflection."


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--force-reflection", action="store_true", help="fail the first trial, to show a reflection")
    parser.add_argument("--very-strict", action="store_true", help="use eight exacting criteria")
    parser.add_argument("--model", help="a LiteLLM id, or 'local' for the embedded model")
    parser.add_argument("--seed", type=int, help="make the run repeatable")
    options = parser.parse_args(argv)

    try:
        model = choose_model(options.model, seed=options.seed)
    except (ValueError, ImportError) as error:
        parser.error(str(error))

    if isinstance(model, LocalModel):
        model.on_text = TextPrinter()
    reflections = Reflections()
    evaluators = [Grounded(), reflections.no_pasted_reflection]
    agent = ReflexionAgent(
        tools=[read_only(search_notes) if isinstance(model, LocalModel) else DuckDuckGoSearchTool()],
        model=model,
        success_criteria=VERY_STRICT_CRITERIA if options.very_strict else CRITERIA,
        evaluators=[forced_failure, *evaluators] if options.force_reflection else evaluators,
        max_trials=3,
        max_reflections=2,
        max_steps=4,
        on_event=reflections.on_event,
        verbosity_level=LogLevel.OFF,
    )
    task = TASK + BREVITY if isinstance(model, LocalModel) else TASK
    print(task)
    try:
        result = agent.run(task)
    except ModelError as error:
        if error.result and error.result.trials:
            show_result(error.result)
        print(f"The model failed. {error}", file=sys.stderr)
        return 3
    show_result(result)
    return 0 if result.success else 1


if __name__ == "__main__":
    sys.exit(main())
