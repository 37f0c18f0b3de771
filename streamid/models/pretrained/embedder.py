"""An ONNX graph from log filterbanks to a speaker embedding."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from streamid.compute.arrays import Floats, unit_rows
from streamid.errors import ConfigError
from streamid.extras import require_extra
from streamid.frontend.bands import Band
from streamid.frontend.kaldi import Filterbank
from streamid.frontend.spectra import NARROW_RATE, WIDE_RATE

_FEWEST_FRAMES = 48  # strided layers leave too little of fewer to pool
_FRAMES_A_RUN = 1200  # larger batches fall out of cache
_EXPECTED = "not a WeSpeaker or 3D-Speaker export"


class Embedder:
    """Safe to share between threads. The graph is data: no operator library is ever loaded."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        self._path = path
        self._session = open_session(path, threads)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 3 or not isinstance(inputs[0].shape[2], int):
            raise ConfigError(f"{path}: {_EXPECTED}: it must take one input of [batch, frames, bins]")
        self._input, (batch, frames, bins) = inputs[0].name, inputs[0].shape
        if isinstance(frames, int):
            raise ConfigError(f"{path}: it takes only {frames} frames; export it for any number")
        self._one_at_a_time = isinstance(batch, int)
        with ConfigError.about(path):
            self.filterbank = _filterbank(
                self._session.get_modelmeta().custom_metadata_map, self._input, bins
            )

    def __call__(self, stretches: Sequence[tuple[Floats, Band]]) -> Floats:
        """Each stretch's [frames, bins] of filterbank power, in its band, to a unit vector."""
        alike = defaultdict(list)
        for number, (power, _) in enumerate(stretches):
            alike[len(power)].append(number)
        embeddings: dict[int, Floats] = {}
        # Padding would change a result, so only stretches of one length share a run.
        for length, numbers in alike.items():
            frames = np.arange(max(length, _FEWEST_FRAMES)) % length
            size, waiting = 1 if self._one_at_a_time else max(1, _FRAMES_A_RUN // length), iter(numbers)
            while batch := list(islice(waiting, size)):
                features = np.stack([self.filterbank.features(*stretches[i])[frames] for i in batch])
                embeddings.update(zip(batch, self._run(features), strict=True))
        return unit_rows(np.stack([embeddings[number] for number in range(len(stretches))]))

    def _run(self, features: Floats) -> Floats:
        embeddings = run_session(self._session, self._path, -1, {self._input: features})
        if embeddings.ndim != 2 or len(embeddings) != len(features):
            raise ConfigError(f"{self._path}: {_EXPECTED}: it must give [batch, size]")
        # One overflow must not spoil a stream's sums for good.
        return np.where(np.isfinite(embeddings).all(1, keepdims=True), embeddings, np.float32(0))


def run_session(session: Any, path: Path, output: int, inputs: Mapping[str, Floats]) -> Floats:
    """One of the graph's outputs, by its place."""
    try:
        return np.asarray(session.run([session.get_outputs()[output].name], inputs)[0], np.float32)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise ConfigError(f"{path}: the model does not run ({_first_line(error)})") from error


def open_session(path: Path, threads: int) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # on by default, and read as it starts
    require_extra("onnxruntime", "onnx", "a pretrained model")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # failures are raised
    try:
        return onnxruntime.InferenceSession(
            path, options, ["CPUExecutionProvider"], enable_fallback=False, read_config_from_model=False
        )
    except Exception as error:
        raise ConfigError(f"{path}: cannot load this as an ONNX model ({_first_line(error)})") from error


def _filterbank(metadata: Mapping[str, str], input_name: str, bins: int) -> Filterbank:
    """Both families were trained with the mean over time removed, whether the metadata says so or not."""
    # The makers' own exports carry no metadata, and differ in the name of their input.
    framework = metadata.get("framework", "3d-speaker" if input_name == "feature" else "wespeaker")
    if framework not in ("3d-speaker", "wespeaker"):
        raise ConfigError(f"{_EXPECTED}: its framework is {framework[:40]!r}")
    if (normalisation := metadata.get("feature_normalize_type", "")) not in ("", "global-mean"):
        raise ConfigError(f"unsupported feature_normalize_type {normalisation[:40]!r}")
    if (rate := metadata.get("sample_rate", str(WIDE_RATE))) not in (str(WIDE_RATE), str(NARROW_RATE)):
        raise ConfigError(f"unsupported sample_rate {rate[:40]!r}; it must be {WIDE_RATE} or {NARROW_RATE}")
    if not 20 <= bins <= 128:
        raise ConfigError(f"{_EXPECTED}: it takes {bins} values a frame")
    unit_scale = metadata.get("normalize_samples", "0" if framework == "wespeaker" else "1") != "0"
    full_scale = 1 if unit_scale else 32768
    if framework == "wespeaker":
        return Filterbank(int(rate), bins, "hamming", 0, full_scale)
    # sherpa-onnx, whose exports these are, stops its filters 400 Hz short.
    return Filterbank(int(rate), bins, "povey", 400 if "framework" in metadata else 0, full_scale)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rpartition(" : ")[2][-160:]
