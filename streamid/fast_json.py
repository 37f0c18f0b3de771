"""Standard JSON from pydantic's core, which is several times as fast as the `json` module."""

from typing import Any

from pydantic_core import from_json, to_json


def loads(text: str | bytes) -> Any:
    """Raises `ValueError`, also for NaN, text that is not Unicode, and deep nesting."""
    return from_json(text, allow_inf_nan=False, cache_strings="keys")


def dumps(value: object) -> bytes:
    return to_json(value, inf_nan_mode="null")
