"""Numbered packets back into one continuous signal."""

import heapq
import time

from streamid.audio.formats import AudioFormat

_WAIT_MS = 200  # of later audio, before a missing packet counts as lost
_MOST_HELD = 50
_PAUSE_MS = 500  # smaller jumps between consecutive packets are jitter
_LONGEST_GAP_MS = 60_000
_SILENCE = {"mulaw": b"\xff", "alaw": b"\xd5", "s16le": b"\0\0"}


class Sequencer:
    """Packets in order pass at once. Gaps become silence, so that event times stay the call's."""

    def __init__(self, audio_format: AudioFormat) -> None:
        self._silence = _SILENCE[audio_format.encoding]
        self._bytes_a_ms = audio_format.bytes_per_second / 1000
        self._held: list[tuple[int, float | None, bytes]] = []
        self._number: int | None = None
        self._end_ms: float | None = None
        self._length_ms = 0.0
        self._spare_ms, self._spare_at = float(_LONGEST_GAP_MS), time.monotonic()
        self.lost_seconds = 0.0

    def push(self, number: int, start_ms: float | None, audio: bytes) -> bytes:
        if number - 1 == self._number and not self._held and self._jump_ms(start_ms, 0) < _PAUSE_MS:
            self._advance(number, start_ms, audio)  # nearly every packet
            return audio
        if not self._held and self._is_next(number, start_ms):
            return self._release(number, start_ms, audio)
        late = self._number is not None and number <= self._number
        if not late and all(number != held[0] for held in self._held):
            heapq.heappush(self._held, (number, start_ms, audio))
        ready = []
        while self._held and (self._is_next(*self._held[0][:2]) or self._waited_enough()):
            ready.append(self._release(*heapq.heappop(self._held)))
        return b"".join(ready)

    def flush(self) -> bytes:
        return b"".join(self._release(*heapq.heappop(self._held)) for _ in range(len(self._held)))

    def _is_next(self, number: int, start_ms: float | None) -> bool:
        if self._number is None:
            return number <= 1
        # If two tracks share one counter, only the timestamps show that nothing is missing.
        return number == self._number + 1 or (
            number > self._number and abs(self._jump_ms(start_ms, _PAUSE_MS)) < self._length_ms / 2
        )

    def _waited_enough(self) -> bool:
        held_ms = sum(len(audio) for *_, audio in self._held) / self._bytes_a_ms
        return len(self._held) > _MOST_HELD or (len(self._held) > 1 and held_ms > _WAIT_MS)

    def _jump_ms(self, start_ms: float | None, unknown: float) -> float:
        return unknown if start_ms is None or self._end_ms is None else start_ms - self._end_ms

    def _release(self, number: int, start_ms: float | None, audio: bytes) -> bytes:
        gap_ms = jump_ms = self._jump_ms(start_ms, 0)
        if self._number is not None and number > self._number + 1 and self._length_ms:
            missing = min(number - self._number - 1, _LONGEST_GAP_MS)
            lost = min(missing, max(0, round(self._jump_ms(start_ms, _LONGEST_GAP_MS) / self._length_ms)))
            self.lost_seconds += min(lost * self._length_ms, _LONGEST_GAP_MS) / 1000
            gap_ms = max(lost * self._length_ms, jump_ms if jump_ms >= _PAUSE_MS else 0)
        elif jump_ms < _PAUSE_MS:
            gap_ms = 0
        self._advance(number, start_ms, audio)
        if not gap_ms:
            return audio
        samples = round(self._afforded(gap_ms) * self._bytes_a_ms / len(self._silence))
        return self._silence * samples + audio

    def _advance(self, number: int, start_ms: float | None, audio: bytes) -> None:
        self._number, self._length_ms = number, len(audio) / self._bytes_a_ms
        self._end_ms = None if start_ms is None else start_ms + self._length_ms

    def _afforded(self, gap_ms: float) -> float:
        """A real gap takes real time, so silence may run only one longest gap ahead of the clock."""
        now = time.monotonic()
        spare_ms = min(_LONGEST_GAP_MS, self._spare_ms + 1000 * (now - self._spare_at))
        gap_ms = min(gap_ms, spare_ms)
        self._spare_ms, self._spare_at = spare_ms - gap_ms, now
        return gap_ms
