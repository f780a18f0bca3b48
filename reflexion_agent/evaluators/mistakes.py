"""Telling an evaluator's author about mistakes that would otherwise be blamed on the model."""

import dis
import hashlib
import logging
import traceback
from collections.abc import Iterator
from types import TracebackType

from reflexion_agent.core.text import cut, printable
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.support.redaction import redact

logger = logging.getLogger(__name__)

MAX_WARNING_CHARS = 4_000

_CALLERS = ("reflexion_agent", "asyncio", "concurrent")


class BadVerdictError(TypeError):
    """An evaluator returned something that is no verdict. That is its author's mistake, not the answer's."""


def warn_of_crash(name: str, error: Exception, context: Context) -> None:
    """Shows the traceback, unless the evaluator raised the error on purpose, as its way to say no."""
    frames = list(_frames(error))
    own, last = frames[0], frames[-1]
    if isinstance(error, AssertionError) or (_is_a_raise(last) and last.tb_frame.f_globals is own.tb_frame.f_globals):
        return
    subject = f"{name} raised {type(error).__name__} at {own.tb_frame.f_code.co_filename}:{own.tb_lineno}"
    key = f"warned of {hashlib.sha256(ascii(subject).encode()).hexdigest()[:12]}"
    if key not in context.memo:
        context.memo[key] = True
        warning = (
            f"The evaluator {name} raised an error, which fails the answer. If the fault is the evaluator's own, "
            f"no answer can pass.\n{''.join(traceback.format_exception(type(error), error, own))}"
        )
        logger.warning("%s", cut(printable(redact(warning)), MAX_WARNING_CHARS).rstrip())


def _is_a_raise(frame: TracebackType) -> bool:
    return frame.tb_frame.f_code.co_code[frame.tb_lasti] == dis.opmap["RAISE_VARARGS"]


def _frames(error: Exception) -> Iterator[TracebackType]:
    """From the evaluator's own frame to the one that raised."""
    frame = error.__traceback__
    while frame and frame.tb_next and str(frame.tb_frame.f_globals.get("__name__")).split(".")[0] in _CALLERS:
        frame = frame.tb_next
    while frame:
        yield frame
        frame = frame.tb_next
