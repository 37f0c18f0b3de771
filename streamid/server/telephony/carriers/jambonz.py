"""The `listen` verb of jambonz: FreeSWITCH's stream, after a first message that describes it."""

from typing import Any

from streamid.server.telephony.carriers.fields import decoded
from streamid.server.telephony.carriers.freeswitch import ANNOUNCED, FreeSwitch


class Jambonz(FreeSwitch):
    name = "jambonz"
    _extras = ANNOUNCED

    def _metadata(self, text: str) -> dict[str, Any]:
        if not isinstance(metadata := decoded(text), dict):
            raise TypeError
        return metadata

    def _start_unannounced(self) -> None:
        self._started()

    def _defaults(self) -> tuple[int, str | None]:
        return 8000, "mono"
