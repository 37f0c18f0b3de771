"""Live streams a core with a pretrained model, beside sherpa-onnx on the same file in the same run.

    pip install ".[bench]" && python -m benchmarks.pretrained MODEL.onnx [--recordings DIR]

Both sides get 16 kHz audio in 20 ms chunks, and one thread. The peer embeds the last 3 s every 0.5 s.
Times are this process's CPU seconds. The last line compares the two sides' embeddings.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np
import sherpa_onnx

from benchmarks.capacity import time_engine
from benchmarks.voices import RATE, enroll_synthetic, recorded_audio, stream_audio
from streamid import Recognizer, load_config
from streamid.frontend.bands import Band

CHUNK_BYTES = 2 * RATE // 50
WINDOW, HOP = 3 * RATE, RATE // 2
PEER_STREAMS = 6  # it shares nothing between streams, so a few give its cost
EDGE = 120  # samples that sherpa-onnx mirrors at each end


def as_floats(audio):
    return np.frombuffer(audio, "<i2") / np.float32(32768)


def open_peer(path):
    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=path, num_threads=1)
    return sherpa_onnx.SpeakerEmbeddingExtractor(config)


def peer_embedding(extractor, samples):
    stream = extractor.create_stream()
    stream.accept_waveform(RATE, samples)
    stream.input_finished()
    embedding = np.array(extractor.compute(stream))
    return embedding / np.linalg.norm(embedding)


def peer_speed(extractor, streams):
    """Its cost once the window is full, which is what a long stream pays."""
    scored_each, began = 0, time.process_time()
    for audio in streams:
        window, heard = np.empty(0, np.float32), 0
        for start in range(0, len(audio), CHUNK_BYTES):
            chunk = as_floats(audio[start : start + CHUNK_BYTES])
            window, heard = np.concatenate([window, chunk])[-WINDOW:], heard + len(chunk)
            if heard >= WINDOW and heard % HOP == 0:
                peer_embedding(extractor, window)
                scored_each += 1
    return scored_each * HOP / RATE / (time.process_time() - began)


def lowest_cosine(embedder, extractor, streams, seconds):
    cosines = []
    for audio in streams:
        samples = as_floats(audio)[: seconds * RATE]
        power = embedder.filterbank.power(np.pad(samples, EDGE, "symmetric")[None], RATE, Band.WIDE)
        cosines.append(embedder([(power[0], Band.WIDE)])[0] @ peer_embedding(extractor, samples))
    return min(cosines)


def compare(path, streams, speakers):
    """Prints both sides' speeds, and gives the peer's."""
    config = load_config(recognition={"pretrained": path})
    with tempfile.TemporaryDirectory() as folder, Recognizer(Path(folder, "a.db"), config) as recognizer:
        enroll_synthetic(recognizer, speakers)
        speed = sum(map(len, streams)) / (2 * RATE) / asyncio.run(time_engine(recognizer, streams))
        (model,) = recognizer.pipeline.ensemble.models
    extractor = open_peer(path)
    peer = peer_speed(extractor, streams[:PEER_STREAMS])
    print(f"sherpa-onnx {peer:5.0f} streams a core")
    print(f"streamid    {speed:5.0f} streams a core, {speed / peer:.1f} x the peer")
    lowest = (f"{lowest_cosine(model.embedder, extractor, streams[:24], n):.4f} on {n} s" for n in (2, 3, 4))
    print("lowest cosine:", ", ".join(lowest))
    return peer


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--recordings", type=Path, help="played as the streams; default: the demo's voices")
    parser.add_argument("--streams", type=int, default=48)
    parser.add_argument("--seconds", type=int, default=12)
    parser.add_argument("--speakers", type=int, default=100)
    args = parser.parse_args()
    if args.recordings:
        streams = recorded_audio(args.recordings, args.streams, args.seconds)
    else:
        streams = stream_audio(args.streams, args.seconds)
    compare(args.model, streams, args.speakers)


if __name__ == "__main__":
    main()
