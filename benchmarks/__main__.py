"""Every feature through every interface, then streams a core beside the peers. Linux only.

    pip install ".[bench,test]" && python -m benchmarks [--model campplus.onnx]

With `--model`, sherpa-onnx runs that file as a second peer.
"""

import argparse

from benchmarks import engine, interfaces, pretrained
from benchmarks.voices import stream_audio

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--model", help="an ONNX speaker model")
model = parser.parse_args().model

interfaces.main([])
print()
streams = stream_audio(200, 12)
engine.compare(streams, 1, ["gmm", "default"])
speed = engine.compare(streams, 100, ["gmm", "default"])["default"]
for count in (20, 2000):
    print(f"{count} streams:")
    engine.compare(stream_audio(count, 12), 100, ["default"], with_peer=False)
if model:
    peer = pretrained.compare(model, streams[:48], 100)
    print(f"default     {speed:5.0f} streams a core, {speed / peer:.1f} x the peer")
