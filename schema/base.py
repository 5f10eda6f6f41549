"""What all wire types share."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, ConfigDict, Field

from .limits import MAX_NAME

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]


class RequestModel(BaseModel):
    """Input. A misspelt field is an error, since ignoring it would silently change the experiment."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )


class ResponseModel(BaseModel):
    """Output. Unknown fields are kept, so that a client reads what a newer service sends."""

    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class Faults(Protocol):
    def errors(self) -> Sequence[Mapping[str, Any]]: ...


def explain(error: Faults) -> str:
    """The first few faults of a validation on one line, each with its field."""
    faults = list(error.errors())
    # Of the forms that a field may take, speak of those that the input came nearest to.
    faults = [fault for fault in faults if not (len(fault["loc"]) > 1 and _names_a_form(fault["loc"][-1]))] or faults
    lines = [
        (".".join(str(part)[:80] for part in fault["loc"] if part != "body" and not _names_a_form(part)), fault["msg"])
        for fault in faults
    ]
    said = dict.fromkeys((f"{field}: " if field else "") + text.removeprefix("Value error, ") for field, text in lines)
    return "; ".join(list(said)[:3])


def _names_a_form(part: str | int) -> bool:
    """pydantic puts the name of a union's member, such as `LslQuery` or `list[int]`, among the fields."""
    classes = {subclass.__name__ for subclass in RequestModel.__subclasses__()}
    return part in classes or str(part).startswith(("constrained-", "list[", "function-", "<"))
