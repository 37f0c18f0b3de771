"""What the carriers' adapters share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from streamid import fast_json
from streamid.audio.formats import AudioFormat
from streamid.config.server import ServerSettings
from streamid.errors import AudioError, UsageError
from streamid.server.telephony.carriers.fields import Fields, Pairs
from streamid.server.telephony.carriers.parameters import Parameters
from streamid.service.sessions.calls import CallRequest

_LONGEST_ID = 256
_MOST_DIGITS = 64


class CodecError(AudioError):
    code = "unsupported_codec"

    @classmethod
    def naming(cls, codec: object, choices: str) -> CodecError:
        return cls(f"the codec {str(codec)[:40]!r} is not supported; use {choices}")


@dataclass(frozen=True, slots=True)
class CallFacts:
    format: AudioFormat
    parameters: Parameters
    mixed: bool
    """Whether the audio may hold other parties."""


class Adapter(ABC):
    """`feed` it each message. `facts` is set before any audio comes out."""

    name: ClassVar[str]
    _extras: ClassVar[Mapping[str, str]] = {}
    _has_stereo: ClassVar[bool] = False

    def __init__(self, settings: ServerSettings, query: Mapping[str, str] | list[tuple[str, str]]) -> None:
        """`query` is the URL's. As a list, it can show a name that is repeated."""
        self._settings = settings
        self._fields = Fields(self._extras)
        self._take_query(query if isinstance(query, list) else query.items())
        self._digits: list[tuple[str, str]] = []
        self._call: object = None
        """The carrier's id. Set it before anything that can fail."""
        self.facts: CallFacts | None = None
        self.claims: list[str] = []
        """Made in mid-call; the reader takes them out."""
        self.stopped = False

    @property
    def labels(self) -> dict[str, str]:
        """`track`, and `call` if it is known: as far as they came, should the start have failed."""
        labels = {"track": "outbound" if self._fields.first("track") == "outbound" else "inbound"}
        call = self._fields.first("call") or self._call
        if isinstance(call, str | int) and 0 < len(str(call)) <= _LONGEST_ID:
            labels["call"] = str(call)
        return labels

    @property
    def request(self) -> CallRequest | None:
        """None until the call has started."""
        if self.facts is None:
            return None
        asked = self.facts.parameters
        assert asked.mode is not None
        return CallRequest(
            asked.mode,
            self.facts.format,
            self.facts.mixed,
            asked.claim,
            asked.dtmf_claim,
            asked.enroll,
            asked.consent,
        )

    @property
    def lost_seconds(self) -> float:
        """Of audio that never came, or came too late."""
        return 0.0

    def feed(self, message: str | bytes) -> bytes:
        """The caller's audio that is now in order."""
        try:
            return self._read(message)
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            fault = (
                f"it lacks {error}" if isinstance(error, KeyError) else "it is not in the carrier's format"
            )
            raise UsageError(f"malformed {self.name} message: {fault}") from None

    def flush(self) -> bytes:
        """What was held back when the call ended."""
        return b""

    @abstractmethod
    def _read(self, message: str | bytes) -> bytes: ...

    def _take_query(self, query: Pairs) -> None:
        self._fields.add(query)

    def _begin(self, audio_format: AudioFormat, *, mixed: bool = False) -> Parameters:
        """`mixed` is the carrier's usual way, which the parameter `mix` overrides."""
        if self.facts is not None:
            raise UsageError("the call has already started")
        parameters = self._fields.parameters()
        if parameters.mix == "stereo" and not self._has_stereo:
            raise UsageError(f"call parameter mix: {self.name} sends one channel, so use mono or mixed")
        call = parameters.call or self._call
        if not isinstance(call, str | None) or len(call or "") > _LONGEST_ID:
            raise UsageError(f"a call's id must be text of at most {_LONGEST_ID} characters")
        # The outbound track is whatever the party hears, which can be a whole conference.
        mixed = mixed or parameters.track == "outbound"
        self.facts = CallFacts(
            audio_format, parameters, parameters.mix == "mixed" if parameters.mix else mixed
        )
        return parameters

    def _started(self) -> CallFacts:
        if self.facts is None:
            raise UsageError(f"audio came before {self.name}'s start message")
        return self.facts

    def _press(self, digit: object, order: str = "") -> None:
        """Digits may be a PIN, so they are kept only if the call asked: `#` claims them, `*` clears."""
        if self.facts is None or not self.facts.parameters.dtmf_claim:
            return
        if digit == "#" and self._digits:
            self.claims.append("".join(key for _, key in sorted(self._digits, key=lambda press: press[0])))
        if digit in ("#", "*"):
            self._digits.clear()
        elif len(self._digits) < _MOST_DIGITS:
            self._digits.append((order[:40], str(digit)[:1]))


def json_object(message: str | bytes) -> dict[str, Any]:
    if not isinstance(parsed := fast_json.loads(message), dict):
        raise TypeError
    return parsed
