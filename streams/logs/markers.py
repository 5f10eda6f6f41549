"""A label together with fields from a table, as one JSON marker. The marker map still says what the label means."""

import json
from contextlib import suppress
from typing import Any

_START = '{"label": '


def with_fields(label: str, fields: dict[str, Any]) -> str:
    """The marker with these fields laid over any that it has.

    >>> with_fields("S 40", {"reward": 5}), with_fields("S 40", {})
    ('{"label": "S 40", "reward": 5}', 'S 40')
    """
    if not fields:
        return label
    own = {"label": label}
    with suppress(ValueError):
        own = json.loads(label) if label.startswith("{") else own
    merged = own | fields
    if "metadata" in own and "metadata" in fields:
        merged["metadata"] = own["metadata"] | fields["metadata"]  # pyright: ignore[reportOperatorIssue]
    return json.dumps(merged, ensure_ascii=False)


def bare_label(label: str) -> str:
    """The label that `with_fields` was given."""
    with suppress(ValueError):
        return str(json.loads(label)["label"]) if label.startswith(_START) else label
    return label
