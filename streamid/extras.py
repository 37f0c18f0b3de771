"""Optional dependencies, and what to install when one is missing."""

from importlib.util import find_spec

from streamid.errors import ConfigError


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Checks without importing, which can take seconds. `purpose` opens the message."""
    if not find_spec(module):
        raise ConfigError(f'{purpose} needs {module}: pip install "streamid[{extra}]"')
