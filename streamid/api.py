"""The public names, all importable from `streamid`. Other modules may change between releases."""

from streamid.audio.formats import AudioFormat
from streamid.audio.source import AudioSource
from streamid.client import RemoteStream, ServerError, connect
from streamid.config import Config, load_config
from streamid.consent import Consent
from streamid.engine.engine import Engine, LiveStream
from streamid.engine.stream import Stream
from streamid.errors import (
    AudioError,
    CapacityError,
    ChannelsDifferError,
    ConfigError,
    EnrollmentError,
    NotEnrolledError,
    StoreError,
    StreamIdError,
    UsageError,
)
from streamid.frontend.quality import Quality
from streamid.meeting.events import Refusal, Relabel, TalkTime, Timeline, Turn
from streamid.meeting.label import Label
from streamid.meeting.words import LabelWords, Words
from streamid.service.recognizer import Recognizer
from streamid.service.speakers import Store
from streamid.store.records import Speaker
from streamid.tasks.enroll import Enroll
from streamid.tasks.events import Enrollment, Event, Identity, IdentityByChannel, Progress, Verification
from streamid.tasks.identify import Identify
from streamid.tasks.verify import Verify

__all__ = [
    "AudioError", "AudioFormat", "AudioSource", "CapacityError", "ChannelsDifferError", "Config",
    "ConfigError", "Consent", "Engine", "Enroll", "Enrollment", "EnrollmentError", "Event", "Identify",
    "Identity", "IdentityByChannel", "Label", "LabelWords", "LiveStream", "NotEnrolledError", "Progress",
    "Quality", "Recognizer", "Refusal", "Relabel", "RemoteStream", "ServerError", "Speaker", "Store",
    "StoreError", "Stream", "StreamIdError", "TalkTime", "Timeline", "Turn", "UsageError", "Verification",
    "Verify", "Words", "connect", "load_config",
]  # fmt: skip
