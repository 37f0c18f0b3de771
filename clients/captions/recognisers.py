"""Speech recognisers. Each takes an utterance's 16-bit audio, and gives its words with their times."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from pocketsphinx import Decoder, Endpointer, Vad

from clients.recordings import RATE

_BYTES_A_SECOND = 2 * RATE
_LONGEST_SECONDS = 15  # of an utterance, so that captions keep up with someone who never pauses
_SPHINX_FRAME_SECONDS = 0.01

Recogniser = Callable[[bytes], Iterable[tuple[str, float, float]]]


def sphinx() -> Recogniser:
    """Comes with its model, but knows only English, and often mishears."""
    decoder = Decoder(loglevel="FATAL")

    def recognise(audio: bytes) -> Iterator[tuple[str, float, float]]:
        decoder.start_utt()
        decoder.process_raw(audio, full_utt=True)
        decoder.end_utt()
        for part in decoder.seg() or ():
            if part.word[0] not in "<[(":  # silence and noises
                word = part.word.partition("(")[0]  # `read(2)` is a second pronunciation
                yield word, part.start_frame * _SPHINX_FRAME_SECONDS, part.end_frame * _SPHINX_FRAME_SECONDS

    return recognise


def whisper(name: str) -> Recogniser:
    from faster_whisper import WhisperModel

    model = WhisperModel(name, compute_type="int8")

    def recognise(audio: bytes) -> Iterator[tuple[str, float, float]]:
        samples = np.frombuffer(audio, np.int16).astype(np.float32) / 32768
        for segment in model.transcribe(samples, beam_size=1, word_timestamps=True)[0]:
            yield from ((word.word.strip(), word.start, word.end) for word in segment.words)

    return recognise


class Listener:
    """Cuts a stream at its pauses, and gives each utterance's words when it ends."""

    def __init__(self, recognise: Recogniser) -> None:
        self._recognise, self._endpointer = recognise, Endpointer(vad_mode=Vad.MEDIUM_STRICT)
        self._unheard = self._utterance = b""
        self._start = 0.0

    def hear(self, audio: bytes) -> list[dict]:
        words, endpointer = [], self._endpointer
        self._unheard += audio
        while len(self._unheard) >= (size := endpointer.frame_bytes):
            frame, self._unheard = self._unheard[:size], self._unheard[size:]
            if speech := endpointer.process(frame):
                self._start = max(self._start, endpointer.speech_start)
                self._utterance += speech
                if not endpointer.in_speech or len(self._utterance) >= _LONGEST_SECONDS * _BYTES_A_SECOND:
                    words += self._words()
        return words

    def _words(self) -> list[dict]:
        """The server wants seconds of the whole stream."""
        audio, offset = self._utterance, self._start
        self._utterance, self._start = b"", offset + len(audio) / _BYTES_A_SECOND
        return [
            {"word": word, "start": offset + start, "end": offset + end}
            for word, start, end in self._recognise(audio)
        ]
