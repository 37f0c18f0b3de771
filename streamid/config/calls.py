"""Settings of calls, and of each carrier."""

from typing import Literal, get_args

from pydantic import Field, IPvAnyNetwork

from streamid.config.secrets import Secret
from streamid.config.section import Section

Scope = Literal["identify", "verify", "enroll", "manage", "events", "metrics"]
Mix = Literal["mono", "stereo", "mixed"]

EVERY_SCOPE: frozenset[Scope] = frozenset(get_args(Scope))
_CARRIER_SCOPES: frozenset[Scope] = frozenset({"identify", "verify"})  # a signature can be used again


class CallSettings(Section):
    max_calls: int | None = Field(default=None, ge=1)
    """For each worker. By default, what suits the model."""
    max_lag_seconds: float = Field(default=0.1, gt=0)
    max_seconds: float = Field(default=4 * 3600.0, gt=0)
    max_message_bytes: int = Field(default=1 << 20, ge=1024)
    max_failed_claims: int = Field(default=5, ge=1)
    failed_claim_seconds: float = Field(default=3600.0, gt=0)
    watchlist: tuple[str, ...] = ("watchlist-*",)
    false_alert_rate: float = Field(default=0.001, ge=1e-6, le=0.2)


class TwilioSettings(Section):
    auth_token: Secret | None = None
    scopes: frozenset[Scope] = _CARRIER_SCOPES


class VonageSettings(Section):
    signature_secret: Secret | None = None
    scopes: frozenset[Scope] = _CARRIER_SCOPES


class TelnyxSettings(Section):
    l16_byte_order: Literal["auto", "little", "big"] = "auto"


class FreeSwitchSettings(Section):
    """For calls whose URL and metadata do not say."""

    sample_rate: int = 8000
    mix: Mix | None = None


class AudioSocketSettings(Section):
    port: int = Field(ge=0, le=65535)
    host: str = "127.0.0.1"
    allow: tuple[IPvAnyNetwork, ...] = ()
    """Networks besides loopback: the protocol has no credentials."""
    format: str | None = None
    """An Asterisk codec name that overrides the type byte."""
    parameters: dict[str, str] = Field(default_factory=dict)
    """For every call, since the protocol carries none."""
