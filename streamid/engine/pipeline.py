"""The one path from bytes to events. It does no I/O, and takes many streams at once."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np

from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.engine.attention import BuiltInAttention, PretrainedAttention, ToEmbed
from streamid.engine.jobs import Job, JobSteps, Track, advance, answer_each
from streamid.frontend.analysis import Blocks, FrontEnd
from streamid.frontend.bands import Band, Reach
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.frontend.spectra import FRAME_RATE
from streamid.models.following import Continuity, Follower
from streamid.models.pretrained.model import PretrainedModel
from streamid.models.protocol import Pace
from streamid.scoring.fusion import Ensemble
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.task import Block, Task


class Pipeline:
    """Immutable: the shared front end and models."""

    def __init__(self, front_end: FrontEnd, ensemble: Ensemble) -> None:
        self.front_end = front_end
        self.ensemble = ensemble
        self.pretrained = first if isinstance(first := ensemble.models[0], PretrainedModel) else None
        self._voice_follower = Follower(ensemble.witness) if ensemble.witness else None
        # Once it has freed a block this big, glibc keeps a batch's arrays for the next batch;
        # otherwise it returns them to the system, and page faults take a third of the time.
        np.empty(30 << 20, np.uint8)

    def new_track(self, task: Task, audio_format: AudioFormat) -> Track:
        model = self.pretrained
        attention = PretrainedAttention(task, model, self.ensemble) if model else BuiltInAttention(task)
        return Track(task, audio_format, self.front_end, attention)

    def run(self, jobs: Sequence[Job], gallery: Gallery | None) -> None:
        """Fill in each job's events. A fault stays with the job whose audio or task caused it."""
        if unfinished := self.begin(jobs, gallery):
            self.complete(unfinished, gallery)

    def begin(self, jobs: Sequence[Job], gallery: Gallery | None) -> list[Job]:
        """Run each job until it needs the pretrained model, and give those that do."""
        heard = self._analyse(jobs, needs_narrow=gallery is not None and gallery.needs_narrow)
        for job, blocks in zip(jobs, heard, strict=True):
            if job.error is None:
                job.gallery, job.steps = gallery, self._perform(job, blocks)
                advance(job, None)
        while scoring := [job for job in jobs if isinstance(job.question, list)]:
            answer_each(scoring, partial(_score, gallery))
        return [job for job in jobs if job.question is not None]

    def complete(self, jobs: Sequence[Job], gallery: Gallery | None) -> None:
        for job in jobs:
            job.gallery = gallery
        while asking := [job for job in jobs if job.question is not None]:
            if embedding := [job for job in asking if isinstance(job.question, ToEmbed)]:
                answer_each(embedding, self._embed)
            else:
                answer_each(asking, partial(_score, gallery))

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
        seconds = (blocks.speech.sum(1) / FRAME_RATE).tolist()
        statistics, continuity = self._observe(blocks, seconds, reach.tolist(), jobs, needs_narrow)

        for row, (owner, speech, spectra) in enumerate(
            zip(owners, blocks.speech, blocks.spectra, strict=True)
        ):
            track, samples = tracks[owner], rows[row][tracks[owner].framer.overlap :]
            start = track.blocks_heard * BLOCK_FRAMES / FRAME_RATE
            track.blocks_heard += 1
            end = track.blocks_heard * BLOCK_FRAMES / FRAME_RATE
            if row in paddings:
                end, samples = track.seconds, samples[: -paddings[row]]
            track.speaking = seconds[row] > 0
            wiring = track.framer.mixer.wiring_at(end) if track.framer.mixer else "one"
            heard[owner].append(
                Block(
                    start, end, speech, seconds[row], statistics[row], samples, rows[row], rates[row],
                    spectra, wiring, continuity[row],
                )
            )  # fmt: skip
        return heard

    def _observe(
        self, blocks: Blocks, seconds: list[float], reach: list[int], jobs: Sequence[Job], needs_narrow: bool
    ) -> tuple[list[Statistics], list[int]]:
        """Run the models on the blocks with speech, in the bands that their tasks will compare."""
        statistics, tracks = [Statistics() for _ in reach], [job.track for job in jobs]
        continuity: list[int] = [Continuity.NEW] * len(reach)
        chosen: dict[Band, list[int]] = {Band.WIDE: [], Band.NARROW: []}
        for row, owner in enumerate(blocks.owners.tolist()):
            if seconds[row]:
                statistics[row].seconds = seconds[row]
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
            followed = self._follow(some, vectors, band, [tracks[owner] for owner in owners])
            for row, vector, own in zip(rows, vectors, followed, strict=True):
                if not statistics[row].vectors:  # the wider band has the word
                    continuity[row] = own
                statistics[row].vectors[band] = vector
                statistics[row].band_seconds[band] = seconds[row]
        return statistics, continuity

    def _follow(self, blocks: Blocks, vectors: Floats, band: Band, tracks: list[Track]) -> list[int]:
        rolling = (track.task for track in tracks if track.task.pace is Pace.ROLLING)
        if not (self._voice_follower and any(task.may_rest or self.pretrained for task in rolling)):
            return [Continuity.NEW] * len(vectors)
        for track in tracks:
            if band not in track.follower_states:
                track.follower_states[band] = self._voice_follower.new_state(band)
        states = [track.follower_states[band] for track in tracks]
        return self._voice_follower(vectors[:, self.ensemble.witness_span(band)], blocks, band, states)

    def _perform(self, job: Job, blocks: list[Block]) -> JobSteps:
        track, task = job.track, job.track.task
        if job.last and not task.done:
            blocks.append(_empty_block(track, track.seconds))
            for band, state in track.model_states.items():
                if (vector := self.ensemble.flush(state, band)) is not None:
                    blocks[-1].statistics.add_held_back(band, vector)
        if task.pace is not Pace.ROLLING:
            yield from track.attention.prepare(blocks)
            for part in task.parts():
                part.prepare(blocks)
        for block in blocks:
            yield from _hear(job, block, math.inf if job.last and block is blocks[-1] else block.end)
        if job.woken and task.wants_verdict(analysed := track.blocks_heard * BLOCK_FRAMES / FRAME_RATE):
            yield from _hear(job, _empty_block(track, analysed), analysed)
        if job.woken and not task.done:
            job.events += yield from task.attend(track.seconds)
        if job.last and not task.done:
            job.events += yield from task.finish(track.seconds)

    def _embed(self, questions: list[ToEmbed]) -> list[list[Floats]]:
        assert self.pretrained is not None
        embeddings = iter(self.pretrained.embedder([one for asked in questions for one in asked.stretches]))
        return [list(islice(embeddings, len(asked.stretches))) for asked in questions]


def _hear(job: Job, block: Block, until: float) -> JobSteps:
    if (task := job.track.task).done:
        return
    if task.pace is Pace.ROLLING:
        yield from job.track.attention.direct(block, wanted=task.wants_verdict(until))
    if block.end > block.start or block.statistics.vectors:
        block.gallery = job.gallery
        job.events += yield from task.hear(block)


def _empty_block(track: Track, time: float) -> Block:
    silence, nothing = np.zeros(BLOCK_FRAMES, np.bool_), np.empty(0, np.float32)
    return Block(time, time, silence, 0.0, Statistics(), nothing, nothing, track.framer.rate, nothing)


def _score(gallery: Gallery | None, questions: list[list[Statistics]]) -> list[list[Scores]]:
    voices = [voice for asked in questions for voice in asked]
    scores = iter(gallery.score(voices) if gallery and voices else ())
    return [list(islice(scores, len(asked))) for asked in questions]
