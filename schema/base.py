"""What all wire types share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .limits import MAX_NAME

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]


class Given(BaseModel):
    """Input. A misspelt field is an error, since ignoring it would silently change the experiment."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )


class Sent(BaseModel):
    """Output. Unknown fields are kept, so that a client reads what a newer service sends."""

    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


def explain(error: ValidationError) -> str:
    """The first few faults on one line, each with its field."""
    faults = [(".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")) for e in error.errors()[:3]]
    return "; ".join(f"{field}: {fault}" if field else fault for field, fault in faults)
