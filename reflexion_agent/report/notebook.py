"""A result in IPython and Jupyter."""

from reflexion_agent.core.results import HistoryEntry, ReflexionResult
from reflexion_agent.core.text import MAX_ANSWER_CHARS
from reflexion_agent.report.phrases import answer_title, effect_lines, effects_warning, excerpt, one_line, outcome

LABELS = {True: "pass", False: "fail", None: "unjudged"}


class NotebookView:
    """It reads only the result, and holds nothing, so the result can still be pickled."""

    def html(self, result: ReflexionResult) -> str:
        from reflexion_agent.report.pages import render_page  # Loads the store, which most programs never need.

        return render_page("result.html", result=result, labels=LABELS)

    def text(self, result: ReflexionResult) -> str:
        lines = [one_line(outcome(result)), *(line for trial in result.history for line in _trial_lines(trial))]
        lines += [f"Votes: {vote['count']} for {one_line(vote['answer'], 100)}" for vote in result.votes]
        if effects := effect_lines(result):
            lines.append(f"Effects: {effects_warning(effects)}".rstrip())
            lines += [f"  {one_line(effect)}" for effect in effects]
        lines += map(one_line, result.get("set_aside", ()))
        if title := answer_title(result):
            lines.append(f"{title}: {excerpt(result.output, MAX_ANSWER_CHARS)}")
        return "\n".join(lines)


def _trial_lines(trial: HistoryEntry) -> list[str]:
    lines = [f"Trial {trial['trial']}: {one_line(trial['answer'], 100)}"]
    for verdict in trial["verdicts"]:
        reason = f" ({one_line(verdict['reason'])})" if verdict["reason"] and not verdict["passed"] else ""
        lines.append(f"  {LABELS[verdict['passed']]}: {one_line(verdict['criterion'])}{reason}")
    if trial["reflection"]:
        lines.append(f"  reflection: {one_line(trial['reflection'])}")
    return lines
