"""Settings of the store."""

from pydantic import Field

from streamid.config.secrets import Secret
from streamid.config.section import Section


class StoreSettings(Section):
    key: Secret | None = None
    retention_days: float | None = Field(default=None, ge=1, le=36_500)

    @property
    def plain_key(self) -> str | None:
        return self.key.get_secret_value() if self.key else None
