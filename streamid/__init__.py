"""Streaming speaker recognition. Start with `Recognizer`, or `connect` to a server."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamid.api import *  # noqa: F403

__version__ = "0.2.0.dev0"


def __getattr__(name: str) -> Any:
    """The public names load on first use, so that a command pays only for what it runs."""
    if name[0].isupper() or name in ("connect", "load_config", "__all__"):
        return getattr(importlib.import_module("streamid.api"), name)
    raise AttributeError(f"module 'streamid' has no attribute {name!r}")
