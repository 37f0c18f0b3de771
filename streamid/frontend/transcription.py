"""Phones and words in speech, from pocketsphinx and its English model."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
import soxr

from streamid.audio.clips import Clip
from streamid.compute.arrays import Floats
from streamid.extras import require_extra
from streamid.frontend.spectra import WIDE_RATE

Units = Literal["phones", "words"]

SILENCE = "SIL"
PHONES = (
    f"{SILENCE} AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW "
    "V W Y Z ZH"
).split()

# With Gaussians chosen on every second frame, this one narrow pass takes a seventh of the usual time.
_SEARCHES: dict[Units, dict[str, Any]] = {
    "phones": {"lm": None, "dict": None, "lw": 2.0, "beam": 1e-10, "pbeam": 1e-10},
    "words": {"fwdflat": False, "bestpath": False, "maxhmmpf": 800, "maxwpf": 5},
}
_CHIRP = np.sin(0.37 * np.arange(1200) ** 2).astype(np.float32)
_REMEMBERED = 128  # transcripts: more than one batch can hold


class Token(NamedTuple):
    """A phone or word, and its frames. Noises count as `SILENCE`."""

    text: str
    start: int
    end: int


class Decoder:
    """One search, which is used by one thread at a time. A result depends on its own audio alone."""

    def __init__(self, *, phone_loop: bool = False, **options: Any) -> None:
        require_extra("pocketsphinx", "recognition", "recognising speech")
        import pocketsphinx

        self._phone_loop = phone_loop
        if phone_loop:
            options["allphone"] = pocketsphinx.get_model_path("en-us/en-us-phone.lm.bin")
        self._decoder = pocketsphinx.Decoder(loglevel="FATAL", **options)

    def expect_one_of(self, words: Sequence[str]) -> None:
        self._decoder.add_jsgf_string("one", f"#JSGF V1.0; grammar one; public <word> = {' | '.join(words)};")
        self._decoder.activate_search("one")

    def __call__(self, samples: Floats, rate: int) -> list[Token]:
        self._forget()
        self._decode(samples if rate == WIDE_RATE else soxr.resample(samples, rate, WIDE_RATE))
        return [Token(_plain(s.word), s.start_frame, s.end_frame + 1) for s in self._decoder.seg() or ()]

    def _forget(self) -> None:
        """Its shortlists of Gaussians would carry over from another stream's audio."""
        if self._phone_loop:
            self._decoder.reinit()
        else:  # too slow with a dictionary; but a word search starts on every phone, and refills them all
            self._decode(_CHIRP)

    def _decode(self, samples: Floats) -> None:
        self._decoder.reinit_feat()  # drops the noise estimate
        self._decoder.start_utt()
        self._decoder.process_raw(Clip.at_full_scale(samples, WIDE_RATE).samples.tobytes(), full_utt=True)
        self._decoder.end_utt()


class Transcriber:
    """Safe to share. Bands and models that ask about the same audio get one decoding."""

    def __init__(self, units: Units) -> None:
        self._decoder = Decoder(phone_loop=units == "phones", ds=2, topn=2, **_SEARCHES[units])
        self._recent: OrderedDict[bytes, list[Token]] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, samples: Floats, rate: int) -> list[Token]:
        key = hashlib.sha256(np.append(samples, np.float32(rate)).tobytes()).digest()
        with self._lock:
            if key not in self._recent:
                self._recent[key] = self._decoder(samples, rate)
                if len(self._recent) > _REMEMBERED:
                    self._recent.popitem(last=False)
            return self._recent[key]


@cache
def transcriber(units: Units) -> Transcriber:
    return Transcriber(units)


def _plain(entry: str) -> str:
    """`read(2)` is a second pronunciation; `<sil>`, `[NOISE]`, `(NULL)` and `+SPN+` are not speech."""
    return SILENCE if entry[0] in "<[(+" else entry.partition("(")[0]
