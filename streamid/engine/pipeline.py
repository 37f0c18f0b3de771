"""The one path from bytes to events. It does no I/O, and takes many streams at once."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.frontend.analysis import Blocks, FrontEnd
from streamid.frontend.bands import Band, Reach
from streamid.frontend.framing import BLOCK_FRAMES, Framer
from streamid.frontend.spectra import FRAME_RATE
from streamid.scoring.fusion import Ensemble
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.events import Event
from streamid.tasks.task import Block, Task


class Track:
    """Everything that one stream remembers."""

    def __init__(self, task: Task, audio_format: AudioFormat, front_end_state: Floats) -> None:
        self.task = task
        self.format = audio_format
        self.framer = Framer(audio_format)
        self.front_end_state = front_end_state
        self.model_states: dict[Band, list[Any]] = {}
        self.blocks_heard = 0
        self.speaking = False

    def close(self) -> None:
        """Let go now of what a cycle could keep: a resampler that is left at exit is reported as a leak."""
        self.framer.close()
        self.model_states.clear()
        for part in self.task.parts():
            part.close()

    @property
    def seconds(self) -> float:
        return round(self.framer.samples_in / self.format.sample_rate, 3)


@dataclass(slots=True)
class Job:
    """Some whole frames of one stream's bytes, and what came of them."""

    track: Track
    data: bytes | bytearray
    last: bool
    woken: bool = False
    events: list[Event] = field(default_factory=list)
    error: Exception | None = None


class Pipeline:
    """Immutable: the shared front end and models."""

    def __init__(self, front_end: FrontEnd, ensemble: Ensemble) -> None:
        self.front_end = front_end
        self.ensemble = ensemble
        # Once it has freed a block this big, glibc keeps a batch's arrays for the next batch;
        # otherwise it returns them to the system, and page faults take a third of the time.
        np.empty(30 << 20, np.uint8)

    def run(self, jobs: Sequence[Job], gallery: Gallery | None) -> None:
        """Fill in each job's events. A fault stays with the job whose audio or task caused it."""
        heard = self._analyse(jobs, needs_narrow=gallery is not None and gallery.needs_narrow)
        for job, blocks in zip(jobs, heard, strict=True):
            if job.last and job.error is None and not job.track.task.done:
                try:
                    blocks += self._flush(job.track)
                except Exception as error:
                    job.error = error
        running = [
            (job, _perform(job, blocks)) for job, blocks in zip(jobs, heard, strict=True) if job.error is None
        ]
        answers: list[Any] = [None] * len(running)
        while running:
            waiting, questions = [], []
            for (job, steps), answer in zip(running, answers, strict=True):
                try:
                    asked = steps.throw(answer) if isinstance(answer, Exception) else steps.send(answer)
                except StopIteration:
                    continue
                except Exception as error:
                    job.error = error
                    continue
                waiting.append((job, steps))
                questions.append(asked)
            running, answers = waiting, _score(gallery, questions)

    def _analyse(self, jobs: Sequence[Job], *, needs_narrow: bool) -> list[list[Block]]:
        rows: list[Floats] = []
        owners: list[int] = []
        paddings: dict[int, int] = {}
        for number, job in enumerate(jobs):
            try:
                own, padding = job.track.framer.push(job.data, last=job.last)
            except Exception as error:
                job.error = error
                continue
            if own and not job.track.task.done:
                rows += own
                owners += [number] * len(own)
                if padding:
                    paddings[len(rows) - 1] = padding
        heard: list[list[Block]] = [[] for _ in jobs]
        if not rows:
            return heard

        tracks = [job.track for job in jobs]
        rates = [tracks[owner].framer.rate for owner in owners]
        blocks, reach = self.front_end(rows, rates, np.array(owners), [t.front_end_state for t in tracks])
        for row, padding in paddings.items():
            blocks.speech[row, BLOCK_FRAMES - padding * FRAME_RATE // rates[row] :] = False
        statistics = self._observe(blocks, reach.tolist(), jobs, needs_narrow)

        for row, (owner, speech) in enumerate(zip(owners, blocks.speech, strict=True)):
            track, samples = tracks[owner], rows[row][tracks[owner].framer.overlap :]
            start = track.blocks_heard * BLOCK_FRAMES / FRAME_RATE
            track.blocks_heard += 1
            end = track.blocks_heard * BLOCK_FRAMES / FRAME_RATE
            if row in paddings:
                end, samples = track.seconds, samples[: -paddings[row]]
            track.speaking = statistics[row].seconds > 0
            wiring = track.framer.mixer.wiring_at(end) if track.framer.mixer else "one"
            heard[owner].append(
                Block(start, end, speech, statistics[row], samples, rates[row], blocks.spectra[row], wiring)
            )
        return heard

    def _flush(self, track: Track) -> list[Block]:
        held = Statistics()
        for band, state in track.model_states.items():
            if (vector := self.ensemble.flush(state, band)) is not None:
                held.vectors[band], held.band_seconds[band] = vector, 0.0
        if not held.vectors:
            return []
        silence, nothing = np.zeros(BLOCK_FRAMES, np.bool_), np.empty(0, np.float32)
        return [Block(track.seconds, track.seconds, silence, held, nothing, track.framer.rate, nothing)]

    def _observe(
        self, blocks: Blocks, reach: list[int], jobs: Sequence[Job], needs_narrow: bool
    ) -> list[Statistics]:
        """Run the models on the blocks with speech, in the bands that their tasks will compare."""
        statistics, tracks = [Statistics() for _ in reach], [job.track for job in jobs]
        chosen: dict[Band, list[int]] = {Band.WIDE: [], Band.NARROW: []}
        for row, (owner, frames) in enumerate(
            zip(blocks.owners.tolist(), blocks.speech.sum(1).tolist(), strict=True)
        ):
            if frames:
                statistics[row].seconds = frames / FRAME_RATE
                wanted = tracks[owner].task.bands
                wide = reach[row] >= (Reach.FULL if wanted is None else Reach.CUT_OFF)
                if wide and (wanted is None or Band.WIDE in wanted):
                    chosen[Band.WIDE].append(row)
                if (needs_narrow or not wide) if wanted is None else Band.NARROW in wanted:
                    chosen[Band.NARROW].append(row)
        for band, rows in chosen.items():
            if not rows:
                continue
            some, owners = blocks.select(rows)
            for owner in owners:
                if band not in tracks[owner].model_states:
                    tracks[owner].model_states[band] = self.ensemble.new_state(band, tracks[owner].task.pace)
            faults: dict[int, Exception] = {}
            vectors = self.ensemble.observe(
                some, band, [tracks[o].model_states[band] for o in owners], faults
            )
            for number, error in faults.items():
                jobs[owners[number]].error = error
            for row, vector in zip(rows, vectors, strict=True):
                statistics[row].vectors[band] = vector
                statistics[row].band_seconds[band] = statistics[row].seconds
        return statistics


def _score(gallery: Gallery | None, questions: list[list[Statistics]]) -> list[list[Scores] | Exception]:
    """Each stream's answer. If the batch fails, each is scored alone."""
    try:
        voices = [voice for asked in questions for voice in asked]
        scores = iter(gallery.score(voices) if gallery and voices else ())
    except Exception as error:
        return [error] if len(questions) == 1 else [_score(gallery, [asked])[0] for asked in questions]
    return [list(islice(scores, len(asked))) for asked in questions]


def _perform(job: Job, blocks: list[Block]) -> Generator[list[Statistics], list[Scores]]:
    task = job.track.task
    for part in task.parts():
        part.prepare(blocks)
    for block in blocks:
        if not task.done:
            job.events += yield from task.hear(block)
    if job.woken and not task.done:
        job.events += yield from task.attend(job.track.seconds)
    if job.last and not task.done and job.error is None:
        job.events += yield from task.finish(job.track.seconds)
