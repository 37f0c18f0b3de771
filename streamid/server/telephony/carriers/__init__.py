"""Carriers' wire formats. An adapter does no I/O: messages in, the caller's audio and call facts out."""

from streamid.server.telephony.carriers.adapter import Adapter
from streamid.server.telephony.carriers.asterisk import Asterisk
from streamid.server.telephony.carriers.freeswitch import FreeSwitch
from streamid.server.telephony.carriers.jambonz import Jambonz
from streamid.server.telephony.carriers.telnyx import Telnyx
from streamid.server.telephony.carriers.twilio import Twilio
from streamid.server.telephony.carriers.vonage import Vonage

WEBSOCKET_CARRIERS: dict[str, type[Adapter]] = {
    f"/v1/{adapter.name}": adapter for adapter in (Twilio, Telnyx, Vonage, Asterisk, FreeSwitch, Jambonz)
}
SUBPROTOCOLS = ("media", "audio.drachtio.org", "audio.jambonz.org")
