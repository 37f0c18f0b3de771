"""The `listen` verb of jambonz: FreeSWITCH's stream, after a first message that describes it."""

from typing import Any

from streamid.server.telephony.carriers.adapter import json_object
from streamid.server.telephony.carriers.freeswitch import FreeSwitch
from streamid.server.telephony.carriers.parameters import normalised


class Jambonz(FreeSwitch):
    name = "jambonz"

    def _metadata(self, text: str) -> dict[str, Any]:
        return normalised(json_object(text))

    def _start_unannounced(self) -> None:
        self._started()

    def _defaults(self) -> tuple[int, str | None]:
        return 8000, "mono"
