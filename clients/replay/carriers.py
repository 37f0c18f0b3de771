"""What each carrier sends for a call."""

import base64
import hmac
import json
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import ClassVar

import jwt

Message = str | bytes

_CALLER, _CALLED = "+15550100", "+15550101"
_LONGEST_FORK_CREDENTIALS = 91


@dataclass
class Carrier:
    """One call. By default, audio is bare 16-bit PCM and the close is the only end."""

    codec: ClassVar[str] = "pcm_s16le"
    subprotocol: ClassVar[str | None] = None

    parameters: dict[str, str] = field(default_factory=dict)
    call: str = field(default_factory=lambda: str(uuid.uuid4()))
    stream: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self) -> None:
        self.call = self.parameters.get("call", self.call)

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def path(self) -> str:
        return f"/v1/{self.name}"

    def headers(self, token: str | None, secret: str | None, url: str) -> dict[str, str]:
        """`token` is one of the gateway's; `secret` is the carrier account's; `url` is the public one."""
        return {"Authorization": f"Bearer {token}"} if token else {}

    def opening(self) -> list[Message]:
        return []

    def audio(self, number: int, packet: bytes) -> Message:
        """Packets are numbered from 1."""
        return packet

    def digit(self, key: str) -> Message:
        raise ValueError(f"{self.name} carries no key presses")

    def closing(self) -> list[Message]:
        return []


class Twilio(Carrier):
    codec = "pcm_mulaw"

    def headers(self, token: str | None, secret: str | None, url: str) -> dict[str, str]:
        if not secret:
            return super().headers(token, secret, url)
        return {"x-twilio-signature": _base64(hmac.digest(secret.encode(), url.encode(), "sha1"))}

    def opening(self) -> list[Message]:
        start = {
            "streamSid": f"MZ{self.stream}", "accountSid": "AC0", "callSid": self.call, "tracks": ["inbound"],
            "customParameters": self.parameters,
            "mediaFormat": {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1},
        }  # fmt: skip
        return [
            _json(event="connected", protocol="Call", version="1.0.0"),
            _json(event="start", sequenceNumber="1", streamSid=f"MZ{self.stream}", start=start),
        ]

    def audio(self, number: int, packet: bytes) -> Message:
        return _media(f'"sequenceNumber":"{number + 1}","streamSid":"MZ{self.stream}"', number, packet)

    def digit(self, key: str) -> Message:
        return _json(
            event="dtmf", streamSid=f"MZ{self.stream}", dtmf={"track": "inbound_track", "digit": key}
        )

    def closing(self) -> list[Message]:
        return [_json(event="stop", streamSid=f"MZ{self.stream}", stop={"callSid": self.call})]


class Telnyx(Carrier):
    """As after `streaming_start`, the one command that takes custom parameters."""

    codec = "pcm_mulaw"

    def headers(self, token: str | None, secret: str | None, url: str) -> dict[str, str]:
        return {"x-telnyx-streaming-auth-token": token} if token else {}

    def opening(self) -> list[Message]:
        start = {
            "user_id": "u1", "call_control_id": self.call, "call_session_id": self.stream, "from": _CALLER,
            "to": _CALLED, "tags": [], "client_state": None, "custom_parameters": self.parameters,
            "media_format": {"encoding": "PCMU", "sample_rate": 8000, "channels": 1},
        }  # fmt: skip
        return [
            _json(event="connected", version="1.0.0"),
            _json(event="start", sequence_number="1", stream_id=self.stream, start=start),
        ]

    def audio(self, number: int, packet: bytes) -> Message:
        return _media(f'"sequence_number":"{number + 1}","stream_id":"{self.stream}"', number, packet)

    def digit(self, key: str) -> Message:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return _json(event="dtmf", stream_id=self.stream, occurred_at=now, dtmf={"digit": key})

    def closing(self) -> list[Message]:
        return [_json(event="stop", stream_id=self.stream, stop={"call_control_id": self.call})]


class Vonage(Carrier):
    def headers(self, token: str | None, secret: str | None, url: str) -> dict[str, str]:
        return super().headers(jwt.encode({"iat": int(time.time())}, secret) if secret else token, None, url)

    def opening(self) -> list[Message]:
        connected = {"event": "websocket:connected", "content-type": "audio/l16;rate=8000", "call": self.call}
        return [json.dumps(connected | self.parameters)]

    def digit(self, key: str) -> Message:
        return _json(event="websocket:dtmf", digit=key, duration=180)


class _WithPassword(Carrier):
    def headers(self, token: str | None, secret: str | None, url: str) -> dict[str, str]:
        return {"Authorization": f"Basic {_base64(f'{self.name}:{token}'.encode())}"} if token else {}


class Asterisk(_WithPassword):
    """`Dial(WebSocket/streamid/c(ulaw)f(json))`, after `Set(__STREAMID_<NAME>=...)` for each parameter."""

    codec = "pcm_mulaw"
    subprotocol = "media"

    def opening(self) -> list[Message]:
        variables = {f"__STREAMID_{name.upper()}": value for name, value in self.parameters.items()}
        variables |= {
            "MEDIA_WEBSOCKET_CONNECTION_ID": "streamid",
            "MEDIA_WEBSOCKET_OPTIMAL_FRAME_SIZE": "160",
        }
        start = _json(
            event="MEDIA_START", connection_id="streamid", channel=f"WebSocket/streamid/0x{self.stream[:12]}",
            channel_id=self.call, format="ulaw", optimal_frame_size=160, ptime=20,
            channel_variables=variables,
        )  # fmt: skip
        return [start]

    def digit(self, key: str) -> Message:
        return _json(event="DTMF_END", channel_id=self.call, digit=key)


class _AudioFork(_WithPassword):
    """mod_audio_fork, which leaves out credentials that do not fit its buffer."""

    def headers(self, token: str | None, secret: str | None, url: str) -> dict[str, str]:
        fits = len(f"{self.name}:{token}".encode()) <= _LONGEST_FORK_CREDENTIALS
        return super().headers(token if fits else None, secret, url)


class FreeSwitch(_AudioFork):
    subprotocol = "audio.drachtio.org"

    def opening(self) -> list[Message]:
        return [json.dumps({"call": self.call, "sample_rate": 8000, "mix": "mono"} | self.parameters)]


class Jambonz(_AudioFork):
    subprotocol = "audio.jambonz.org"

    def opening(self) -> list[Message]:
        about = {
            "sampleRate": 8000, "mixType": self.parameters.get("mix", "mono"), "callSid": self.call,
            "direction": "inbound", "from": _CALLER, "to": _CALLED, "callId": self.stream, "sipStatus": 200,
            "sipReason": "OK", "callStatus": "in-progress", "accountSid": "a1", "traceId": self.stream,
            "applicationSid": "p1",
        }  # fmt: skip
        return [json.dumps(about | self.parameters)]

    def digit(self, key: str) -> Message:
        return _json(event="dtmf", dtmf=key, duration="1280")


class AudioSocket(Carrier):
    """Plain TCP, with no place for parameters."""

    def opening(self) -> list[Message]:
        return [_tagged(0x01, uuid.UUID(self.call).bytes)]

    def audio(self, number: int, packet: bytes) -> Message:
        return _tagged(0x10, packet)

    def digit(self, key: str) -> Message:
        return _tagged(0x03, key.encode())


CARRIERS = {
    carrier.__name__.lower(): carrier
    for carrier in (Twilio, Telnyx, Vonage, Asterisk, FreeSwitch, Jambonz, AudioSocket)
}


def _media(ids: str, number: int, packet: bytes) -> str:
    """Written out, because `json.dumps` would be a large part of the load tool's work."""
    media = f'"track":"inbound","chunk":"{number}","timestamp":"{20 * number}","payload":"{_base64(packet)}"'
    return f'{{"event":"media",{ids},"media":{{{media}}}}}'


def _json(**fields: object) -> str:
    return json.dumps(fields)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _tagged(kind: int, payload: bytes) -> bytes:
    return bytes([kind]) + len(payload).to_bytes(2, "big") + payload
