"""What a call asks for, from its URL and its carrier's custom fields."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, ValidationError

from streamid.config.calls import Mix
from streamid.config.section import Section, describe_invalid
from streamid.errors import UsageError

Mode = Literal["identify", "verify", "enroll"]
Track = Literal["inbound", "outbound"]


class Parameters(Section):
    # Other fields belong to the user's own application. An account number may come as a number.
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    claim: str | None = None
    enroll: str | None = None
    consent: str | None = None
    mode: Mode | None = None
    dtmf_claim: bool = False
    call: str | None = None
    track: Track = "inbound"
    mix: Mix | None = None

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> "Parameters":
        try:
            parsed = cls.model_validate(fields)
        except ValidationError as error:
            raise UsageError(f"call parameter {describe_invalid(error, 'parameter')}") from None
        return parsed.model_copy(update={"mode": parsed._mode()})

    def _mode(self) -> Mode:
        claims = self.claim is not None or self.dtmf_claim
        mode = self.mode or ("enroll" if self.enroll is not None else "verify" if claims else "identify")
        if (mode == "enroll") != (self.enroll is not None) or (mode == "enroll" and claims):
            raise UsageError("to enrol, give `enroll` with a name, and no claim or other mode")
        return mode


def normalised(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Keys in lower case. An empty value, as from an unset dialplan variable, is no value."""
    return {key.lower(): value for key, value in fields.items() if value not in ("", None)}
