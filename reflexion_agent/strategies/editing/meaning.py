"""Having the judge confirm that an edited text says what the original said, and nothing new."""

from dataclasses import replace

from smolagents import Model

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.judge import judge_items
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.prompts import render
from reflexion_agent.strategies.editing.draft import Draft


def verdict_on(draft: Draft, judge: Model, *, decoy_test: bool = False) -> Verdict:
    """A judge may pass any two texts that look alike, so one that is tested on decoys must reject a near miss too."""
    profile, context = profile_of(judge), Context(judge=lambda _: judge)
    is_tested = decoy_test or profile.takes_decoy_test

    def ask(edited: Draft) -> Verdict:
        # The original stands in the task, which is always shown whole. Evidence may be left out.
        task, items = render("repair.task", original=edited.original, edits=edited.edits), [render("repair.same")]
        if len(task) + len(edited.text) > profile.judge_chars:
            return Verdict(None, f"The two texts exceed the judge's {profile.judge_chars:,} characters.")
        return judge_items(items, edited.text, replace(context, task=task), decoy_test=is_tested)[0]

    try:
        verdict = ask(draft)
        if verdict.passed and is_tested and ask(_denied(draft)).passed is not False:
            return Verdict(None, "The judge did not reject a copy of the text that says the opposite.")
    except (ModelError, RunStopped) as error:
        return Verdict(None, str(error))
    return verdict


def _denied(draft: Draft) -> Draft:
    denial = render("repair.denial")
    longest = max(draft.sentences, key=lambda each: len(draft[each]), default=None)
    return draft.inserted(longest.start if longest else 0, f"{denial} ", f'Added "{denial}"')
