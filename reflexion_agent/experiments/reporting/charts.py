"""Pass rates as SVG charts."""

import io
from collections.abc import Callable, Sequence
from itertools import cycle

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from reflexion_agent.experiments.analysis.comparison import CONTROL
from reflexion_agent.experiments.analysis.summary import AfterTrial, ArmSummary

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9")
_MARKERS = "os^Dv<"


def by_trial(arms: Sequence[ArmSummary]) -> str:
    # The arms stand a little apart, since they share their first trial.
    def place(point: AfterTrial, arm_index: int) -> float:
        return point.trial + 0.04 * (arm_index - (len(arms) - 1) / 2)

    return _chart(arms, place, "trials allowed")


def by_tokens(arms: Sequence[ArmSummary]) -> str:
    return _chart(arms, lambda point, _: point.tokens, "mean tokens a run")


def _chart(arms: Sequence[ArmSummary], place: Callable[[AfterTrial, int], float], axis_label: str) -> str:
    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    axes = figure.subplots()
    styles, lines = cycle(zip(_COLOURS, _MARKERS, strict=True)), []
    for index, arm in enumerate(arms):
        colour, marker = ("black", "x") if arm.arm == CONTROL else next(styles)
        places, rates = [place(each, index) for each in arm.by_trial], [each.pass_rate for each in arm.by_trial]
        axes.vlines(places, [rate.low for rate in rates], [rate.high for rate in rates], colors=colour, alpha=0.3)
        lines += axes.plot(places, [rate.value for rate in rates], color=colour, marker=marker, markersize=5)
    axes.set(xlabel=axis_label, ylabel="passed, with 95% interval", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines, [arm.arm for arm in arms], loc="outside upper center", ncols=3, frameon=False)

    svg = io.StringIO()
    # No date and fixed ids, so that the same results give the same file.
    with rc_context({"svg.hashsalt": "reflexion", "svg.fonttype": "none"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
