"""Optional dependencies, and what to install when one is missing."""

import sys
from importlib.util import find_spec

from streamid.errors import ConfigError


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Checks without importing, which can take seconds. `purpose` opens the message."""
    if not find_spec(module):
        raise ConfigError(f'{purpose} needs {module}: pip install "streamid[{extra}]"{_proviso(extra)}')


def _proviso(extra: str) -> str:
    if extra == "onnx" and sys.version_info >= (3, 15):
        return " under Python 3.14, since onnxruntime has no build for later ones yet"
    return ", which needs a C compiler" if extra == "recognition" else ""
