"""A causal convolutional network run block by block, each frame once."""

import numpy as np

from streamid.compute.affine import Affine
from streamid.compute.arrays import Arrays, Floats, Ints
from streamid.compute.jit import kernel
from streamid.compute.layers import Layer

_FRAMES_A_PASS = 400  # keeps every layer's output in cache


class ConvNet:
    """Immutable. What a stream must remember is one row of `state_size` values, zero at first."""

    def __init__(self, arrays: Arrays, *, coarse: bool = False) -> None:
        """`coarse` is as for `Affine`."""
        self._stages: list[_Stage] = []
        self.state_size = 0
        self.stride = 1
        bins, self.channels = int(arrays["bins"]), 1
        for number, fields in enumerate(arrays["layers"].tolist()):
            layer = Layer(*fields)
            affine = Affine(
                arrays[f"weight{number}"], arrays[f"bias{number}"], coarse=coarse and self.channels % 2 == 0
            )
            stage = _Stage(layer, affine, bins, self.channels, self.state_size)
            self._stages.append(stage)
            self.state_size += stage.state_size
            self.stride *= layer.time_stride
            bins, self.channels = layer.bins_out(bins), layer.channels

    def __call__(self, blocks: Floats, owners: Ints, states: Floats) -> Floats:
        """[blocks, frames, bins] to [blocks, frames / stride, channels].

        Block i continues the stream whose state is `states[owners[i]]`, which is updated.
        """
        out = np.empty((len(blocks), blocks.shape[1] // self.stride, self.channels), np.float32)
        step = max(1, _FRAMES_A_PASS // blocks.shape[1])
        for start in range(0, len(blocks), step):
            some = slice(start, start + step)
            values = np.ascontiguousarray(blocks[some])
            for stage in self._stages:
                values = stage(values, owners[some], states)
            out[some] = values
        return out


class _Stage:
    """One layer, on frames laid out as [bins, channels]."""

    def __init__(self, layer: Layer, affine: Affine, bins: int, channels: int, state_start: int) -> None:
        if affine.inputs != layer.frames * (layer.bins or bins) * channels:
            raise ValueError("a layer's weights do not fit its shape")
        self._layer, self._affine, self._state_start = layer, affine, state_start
        self._edge = layer.bins // 2 * channels
        self._width = bins * channels + 2 * self._edge
        self._taps = np.arange(layer.frames) * layer.dilation * self._width
        self._bin_starts = np.arange(layer.bins_out(bins)) * layer.bin_stride * channels
        self._starts: dict[int, Ints] = {}
        """Of the windows in a block of so many frames."""
        self.state_size = layer.history * self._width

    def __call__(self, inputs: Floats, owners: Ints, states: Floats) -> Floats:
        layer = self._layer
        count, frames = inputs.shape[:2]
        padded = inputs
        if self.state_size or self._edge:
            padded = np.empty((count, layer.history + frames, self._width), np.float32)
            _pad(inputs, owners, states, self._state_start, padded)
        if frames not in self._starts:
            frame_starts = np.arange(frames // layer.time_stride) * layer.time_stride * self._width
            self._starts[frames] = np.add.outer(frame_starts, self._bin_starts).ravel()
        groups = padded.reshape(count, -1)
        outputs = self._affine.gathered(groups, self._starts[frames], self._taps, relu=not layer.linear)
        outputs = outputs.reshape(count, frames // layer.time_stride, -1)
        if layer.residual:
            outputs += inputs
        return outputs


@kernel
def _pad(inputs: Floats, owners: Ints, states: Floats, state_start: int, padded: Floats) -> None:
    """Put each stream's earlier frames before its block, and zeros beside the outer bins."""
    frames, inner = inputs.shape[1], inputs.shape[2]
    history, width = padded.shape[1] - frames, padded.shape[2]
    edge = (width - inner) // 2
    for block in range(len(inputs)):
        state = states[owners[block], state_start : state_start + history * width]
        flat = padded[block].ravel()
        for i in range(len(state)):
            flat[i] = state[i]
        for frame in range(frames):
            source, target = inputs[block, frame], padded[block, history + frame]
            target[:edge] = 0
            target[edge + inner :] = 0
            middle = target[edge:]
            for i in range(inner):
                middle[i] = source[i]
        newest = flat[frames * width :]
        for i in range(len(state)):
            state[i] = newest[i]
