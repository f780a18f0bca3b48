"""The JSON that judges and critics are asked for. Imported on first use, since pydantic is slow to load."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    StrictInt,
    ValidationError,
    model_validator,
)

from reflexion_agent.core.text import as_text, cut
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.judge.wording import as_bool, is_unsure

Text = Annotated[str, BeforeValidator(lambda value: as_text(value).strip() if value else "")]
Form = TypeVar("Form", bound=BaseModel)

_VERDICTS = AliasChoices("verdicts", "results", "criteria")
_CRITERION = AliasChoices("criterion", "id", "number", "item", "requirement")
_REMARKS = ("evidence", "confidence", "rationale", "justification", "why", "comment")
_PASSED = AliasChoices("passed", "pass", "met", "verdict", "result", "status", "approved", "success", "overall")


def _said(verdict: Any) -> bool:
    if (passed := as_bool(verdict)) is None:
        raise ValueError("it is neither a plain yes nor a plain no")
    return passed


def _said_or_unsure(verdict: Any) -> bool | None:
    return None if is_unsure(verdict) else _said(verdict)


class _Opinion(BaseModel, extra="allow"):
    passed: Annotated[bool | None, BeforeValidator(_said)] = Field(None, validation_alias=_PASSED)

    @property
    def others(self) -> dict[str, Any]:
        """The fields that were not asked for. Beside a pass, one may hold a doubt, as `"failed": [3]` does."""
        extra = self.model_extra or {}
        return {name: value for name, value in extra.items() if name not in _REMARKS and value not in (None, "", [])}


class Entry(_Opinion):
    criterion: StrictInt | str | None = Field(None, validation_alias=_CRITERION)
    passed: Annotated[bool | None, BeforeValidator(_said_or_unsure)] = Field(validation_alias=_PASSED)
    reason: Text = Field("", validation_alias=AliasChoices("reason", "reasoning", "explanation", "feedback"))
    repair: Text = ""
    parts: Annotated[list[Text], BeforeValidator(lambda given: given if isinstance(given, list) else [])] = []
    doubt: Literal["count", "", None] = None


def _listed(entries: Any) -> Any:
    """The entries as a list, if they stand under their criteria, as in `{"1": true}`, or there is only one."""
    if not isinstance(entries, dict):
        return entries
    if any(name in entries for name in _PASSED.choices):
        return [entries]
    return [
        {"criterion": key, **(said if isinstance(said, dict) else {"passed": said})} for key, said in entries.items()
    ]


class Entries(_Opinion):
    verdicts: Annotated[list[Entry], BeforeValidator(_listed)] = Field(min_length=1, validation_alias=_VERDICTS)
    summary: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _from_bare_entries(cls, data: Any) -> Any:
        is_wrapped = isinstance(data, dict) and any(name in data for name in _VERDICTS.choices)
        return data if is_wrapped else {"verdicts": data}


class Issue(BaseModel):
    where: Text = ""
    expected: Text = ""
    found: Text = ""
    repair: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _from_a_remark(cls, issue: Any) -> Any:
        return {"found": issue, **(issue if isinstance(issue, dict) else {})}


class Scored(_Opinion):
    score: Annotated[float, BeforeValidator(as_text), Field(ge=0, le=1)]
    issues: Annotated[
        list[Issue], BeforeValidator(lambda given: [given] if isinstance(given, str) else given or [])
    ] = []
    feedback: Text = Field("", validation_alias=AliasChoices("feedback", "reason", "critique"))
    out_of: Literal[1] = Field(1, validation_alias=AliasChoices("out_of", "max", "max_score"))


class Decidable(BaseModel):
    """A list, and not a yes or no, so that a judge which agrees to anything clears nothing."""

    decidable: list[StrictInt]


def validated(form: type[Form], data: Any) -> Form:
    try:
        return form.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "top level"
        raise Unreadable(cut(f"its JSON is not as asked ({where}: {fault['msg']})", 200)) from None
