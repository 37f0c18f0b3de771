"""Streams a core, from bytes to events, beside Kaldi's GMM-UBM pipeline in the same run.

    pip install ".[bench]" && python -m benchmarks.engine [--streams 200] [--seconds 12]

Both sides get 16 kHz audio in 20 ms chunks, taken from each stream in turn. Times are this
process's CPU seconds, all threads together, so the figures are for one core.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

import kaldi_hmm_gmm
import kaldi_native_fbank
import numpy as np

from benchmarks.capacity import time_engine
from benchmarks.voices import RATE, enroll_synthetic, stream_audio
from streamid import Recognizer, load_config
from streamid.compute.arrays import load_arrays
from streamid.compute.mixture import TOP_C

CHUNK_BYTES = 640
KALDI_BLOCK_FRAMES = 25


def kaldi_models(speakers):
    """The shipped wide-band background model, and shifted copies of it."""
    arrays = load_arrays(load_config("gmm").recognition.file("gmm-wide.npz"))
    rng = np.random.default_rng(0)
    models = []
    for _ in range(1 + speakers):
        model = kaldi_hmm_gmm.DiagGmm(*arrays["means"].shape)
        model.set_weights(arrays["weights"])
        shift = 0.1 * np.sqrt(arrays["variances"]) * rng.standard_normal(arrays["means"].shape, np.float32)
        model.set_invvars_and_means(1 / arrays["variances"], arrays["means"] + shift)
        model.compute_gconsts()
        models.append(model)
    return models


class KaldiStream:
    """Online MFCCs, an energy gate, a running mean, deltas, and top-C scoring four times a second."""

    def __init__(self, background, speakers):
        options = kaldi_native_fbank.MfccOptions()
        options.frame_opts.dither, options.mel_opts.num_bins, options.num_ceps = 0, 64, background.dim // 2
        self.mfcc = kaldi_native_fbank.OnlineMfcc(options)
        self.background, self.speakers = background, speakers
        self.done, self.sum, self.peak = 0, 0.0, -np.inf
        self.llrs = np.zeros(len(speakers))

    def feed(self, chunk):
        self.mfcc.accept_waveform(16_000, np.frombuffer(chunk, "<i2").astype(np.float32).tolist())
        if (ready := self.mfcc.num_frames_ready) - self.done < KALDI_BLOCK_FRAMES:
            return
        static = np.array([self.mfcc.get_frame(i) for i in range(self.done, ready)])
        self.mfcc.pop(ready - self.done)
        self.done, self.sum, self.peak = ready, self.sum + static.sum(0), max(self.peak, static[:, 0].max())
        features = np.hstack([static - self.sum / ready, np.gradient(static, axis=0)])
        if not len(features := features[static[:, 0] > self.peak - 9]):
            return
        total, best = self.background.gaussian_selection_2d(features, TOP_C)
        scores = [
            [model.log_likelihoods_preselect(frame, top) for frame, top in zip(features, best, strict=True)]
            for model in self.speakers
        ]
        self.llrs += np.logaddexp.reduce(scores, axis=2).sum(1) - total


def time_kaldi(speakers, streams):
    background, *models = kaldi_models(speakers)
    opened = [KaldiStream(background, models) for _ in streams]
    began = time.process_time()
    for start in range(0, len(streams[0]), CHUNK_BYTES):
        for stream, audio in zip(opened, streams, strict=True):
            stream.feed(audio[start : start + CHUNK_BYTES])
    assert all(stream.llrs.any() for stream in opened)
    return time.process_time() - began


def compare(streams, speakers, presets, *, with_peer=True):
    """Prints and gives each preset's speed, in times real time."""
    total, speeds = sum(map(len, streams)) / (2 * RATE), {}
    peer = total / time_kaldi(speakers, streams) if with_peer else None
    if peer:
        print(f"{speakers:5} speakers  kaldi    {peer:6.0f} x real time", flush=True)
    for preset in presets:
        config = load_config(preset, server={"max_streams": len(streams)})
        with tempfile.TemporaryDirectory() as folder, Recognizer(Path(folder, "a.db"), config) as recognizer:
            enroll_synthetic(recognizer, speakers)
            speeds[preset] = speed = total / asyncio.run(time_engine(recognizer, streams))
        ratio = f"  {speed / peer:5.1f} x the peer" if peer else ""
        print(f"{speakers:5} speakers  {preset:8} {speed:6.0f} x real time{ratio}", flush=True)
    return speeds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=12)
    parser.add_argument("--speakers", type=int, nargs="+", default=[1, 100])
    parser.add_argument("--presets", nargs="+", default=["gmm", "default"])
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    streams = stream_audio(args.streams, args.seconds)
    for speakers in args.speakers:
        compare(streams, speakers, args.presets, with_peer=not args.no_peer)


if __name__ == "__main__":
    main()
