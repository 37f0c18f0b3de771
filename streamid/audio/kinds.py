"""Kinds of file: which have a header, and what the others hold."""

import re
from dataclasses import dataclass

from streamid.audio.formats import AudioFormat
from streamid.errors import AudioError

_ENCODINGS = {  # FFmpeg's demuxer, and the usual rate
    **{name: (name, 16_000) for name in ("s16le", "s16be", "s24le", "s32le", "f32le", "g722")},
    **{name: (name, 8000) for name in ("mulaw", "alaw", "u8", "gsm", "g726", "g726le", "g729")},
    "g723": ("g723_1", 8000),
    "vox": ("u8", 8000),
}
_G726_BITS = {".g726-16": 2, ".g726-24": 3, ".g726-32": 4, ".g726-40": 5}
_LINEAR_KILOHERTZ = (12, 16, 24, 32, 48, 96, 192)
# As Asterisk, FreeSWITCH and SoX name them. `.raw` and `.pcm` mean something else to each.
_HEADERLESS = {
    **dict.fromkeys((".ulaw", ".ul", ".ulw", ".mu", ".mulaw", ".pcmu", ".g711u"), ("mulaw", 8000)),
    **dict.fromkeys((".alaw", ".al", ".alw", ".pcma", ".g711a"), ("alaw", 8000)),
    **dict.fromkeys((".sln", ".slin", ".sln8", ".r8"), ("s16le", 8000)),
    **{f".{stem}{k}": ("s16le", 1000 * k) for stem in ("sln", "slin") for k in _LINEAR_KILOHERTZ},
    **dict.fromkeys((".sln44", ".slin44"), ("s16le", 44_100)),
    ".r16": ("s16le", 16_000),
    **dict.fromkeys((".g722", ".722"), ("g722", 16_000)),
    **{f".{name}": (name, 8000) for name in ("gsm", "g723", "g726", "g726le", "g729", "vox")},
    **dict.fromkeys(_G726_BITS, ("g726le", 8000)),
}
_WITHOUT_SIGNATURE = frozenset(".aac .ac3 .eac3 .m2ts .mov .mp2 .mp3 .mpg .mts .ts".split())
_CONTAINERS = _WITHOUT_SIGNATURE | frozenset(
    ".3gp .aif .aifc .aiff .amr .ape .au .avi .awb .caf .flac .flv .m4a .m4b .m4v .mka .mkv .mp4 .oga .ogg "
    ".opus .sph .spx .w64 .wav .wav49 .wave .weba .webm .wma .wmv .wv".split()
)
RECORDING_SUFFIXES = _CONTAINERS | frozenset(_HEADERLESS)

_SIGNATURES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rb"RIFF....(WAVE|AVI )", rb"RIFX....WAVE", rb"RF64....WAVE", rb"riff.\x91\xcf\x11", rb"FORM....AIF",
        rb"OggS\0\x02", rb"fLaC[\0\x80]\0\0\x22", rb"\x1aE\xdf\xa3.{1,8}B[\x82\x86]", rb"\0\0\0.ftyp",
        rb"caff\0\x01", rb"\.snd\0\0", rb"FLV\x01.\0\0\0", rb"0&\xb2u\x8ef\xcf\x11", rb"NIST_1A\n",
        rb"#!AMR(-WB)?\n", rb"ID3[\x02-\x04]\0", rb"wvpk...\0.{8}\0\0\0\0", rb"G@[\0\x11]\x10\0",
    )
]  # fmt: skip
SIGNATURE_BYTES = 20
ANY_SIGNATURE = re.compile(b"|".join(one.pattern for one in _SIGNATURES), re.DOTALL)


def signature_of(start: bytes) -> re.Pattern[bytes] | None:
    """How a file of this kind begins, if it has a header."""
    return next((signature for signature in _SIGNATURES if signature.match(start)), None)


def name_for_probing(suffix: str) -> str:
    """Given any other suffix, FFmpeg may take headerless audio at a rate of its own choosing."""
    return f"recording{suffix if suffix in _CONTAINERS else ''}"


@dataclass(frozen=True)
class Headerless:
    """What the user says of audio without a header. The suffix, or else custom, gives the rest."""

    sample_rate: int | None = None
    encoding: str | None = None
    channels: int | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None and self.encoding not in _ENCODINGS:
            raise AudioError(f"unknown encoding {self.encoding!r}; use {', '.join(_ENCODINGS)}")
        self.layout()

    @property
    def stated(self) -> bool:
        return self != Headerless()

    def layout(self) -> AudioFormat:
        """The rate and channels."""
        usual = _ENCODINGS[self.encoding or "s16le"][1]
        rate = usual if self.sample_rate is None else self.sample_rate
        return AudioFormat(rate, channels=1 if self.channels is None else self.channels)

    def demuxing(self, suffix: str) -> Demuxing | None:
        """How to read a file that has no signature; None if FFmpeg must find out."""
        if suffix in _WITHOUT_SIGNATURE or not (self.stated or suffix in _HEADERLESS):
            return None
        encoding, rate = _HEADERLESS.get(suffix, ("s16le", None))
        if self.encoding not in (None, encoding):
            encoding, rate = self.encoding or encoding, None
        layout = Headerless(self.sample_rate or rate, encoding, self.channels).layout()
        options = {"sample_rate": str(layout.sample_rate), "ch_layout": f"{layout.channels}C"}
        options["code_size"] = str(_G726_BITS.get(suffix, 4))
        return Demuxing(_ENCODINGS[encoding][0], options, "adpcm_ima_oki" if encoding == "vox" else None)


@dataclass(frozen=True)
class Demuxing:
    demuxer: str
    options: dict[str, str]
    decoder: str | None
    """In place of the demuxer's own."""
