"""What a server's connections share."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from streamid.config.server import ServerSettings
from streamid.engine.engine import Engine
from streamid.service.admission import Admission
from streamid.service.events.report import Sinks
from streamid.service.lockout import Lockout
from streamid.service.peers import Peers

if TYPE_CHECKING:
    from streamid.server.telephony.call import CallSession


@dataclass(frozen=True, slots=True)
class Services:
    settings: ServerSettings
    engine: Engine
    sinks: Sinks
    admission: Admission
    lockout: Lockout
    peers: Peers
    calls: set["CallSession"] = field(default_factory=set)
    """Those that are live."""
