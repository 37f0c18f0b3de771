"""Settings of `streamid serve`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from streamid.config.calls import (
    EVERY_SCOPE,
    AudioSocketSettings,
    CallSettings,
    FreeSwitchSettings,
    Scope,
    TelnyxSettings,
    TwilioSettings,
    VonageSettings,
)
from streamid.config.secrets import Secret
from streamid.config.section import Section


def _reachable(url: str) -> str:
    with suppress(ValueError):  # its text quotes the URL, which may hold a secret
        if (parts := urlsplit(url)).hostname and parts.port != 0:
            return url
    raise ValueError("the URL's host or port is not valid")


_Reachable = AfterValidator(_reachable)


class TokenSettings(Section):
    name: str = Field(min_length=1)
    secret: Secret
    scopes: frozenset[Scope] = Field(min_length=1)


class TlsSettings(Section):
    certificate: Path
    key: Path | None = None


class WebhookSettings(Section):
    url: Annotated[str, Field(pattern=r"^https?://[^/\s]\S*$"), _Reachable] = Field(repr=False)
    secret: Secret
    timeout_seconds: float = Field(default=10.0, gt=0)
    retry_seconds: tuple[float, ...] = (1, 5, 20, 60, *[300] * 864)  # three days
    max_pending: int = Field(default=200_000, ge=1)


class UploadSettings(Section):
    max_bytes: int = Field(default=128 << 20, ge=1024)
    max_seconds: float = Field(default=2 * 3600.0, gt=0)


class ServerSettings(Section):
    token: Secret | None = None
    """Has every scope."""
    tokens: tuple[TokenSettings, ...] = ()
    public_url: Annotated[str, Field(pattern=r"^(wss?|https?)://[^/?#\s][^?#\s]*$"), _Reachable] | None = None
    tls: TlsSettings | None = None
    max_streams: int = Field(default=1000, ge=1)
    max_unauthenticated: int = Field(default=256, ge=1)
    max_message_bytes: int = Field(default=16 << 20, ge=1024)
    idle_seconds: float = Field(default=60.0, gt=0)
    drain_seconds: float = Field(default=25.0, ge=0)
    audit_log: Path | None = None
    webhook: WebhookSettings | None = None
    uploads: UploadSettings = Field(default_factory=UploadSettings)
    calls: CallSettings = Field(default_factory=CallSettings)
    twilio: TwilioSettings = Field(default_factory=TwilioSettings)
    telnyx: TelnyxSettings = Field(default_factory=TelnyxSettings)
    vonage: VonageSettings = Field(default_factory=VonageSettings)
    freeswitch: FreeSwitchSettings = Field(default_factory=FreeSwitchSettings)
    audiosocket: AudioSocketSettings | None = None

    @property
    def all_tokens(self) -> tuple[TokenSettings, ...]:
        if self.token is None:
            return self.tokens
        return (TokenSettings(name="token", secret=self.token, scopes=EVERY_SCOPE), *self.tokens)

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.twilio.auth_token and not self.public_url:
            raise ValueError("twilio.auth_token needs public_url, the address that Twilio signs")
        if len({token.secret for token in self.all_tokens}) < len(self.all_tokens):
            raise ValueError("two tokens have the same secret")
        return self
