"""Trains the speech detector."""

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from streamid.compute.arrays import save_arrays
from streamid.compute.layers import Layer
from streamid.frontend.bands import TELEPHONE_BINS
from streamid.training.batches import detector_batch
from streamid.training.loop import Plan, fit
from streamid.training.run import TrainingRun
from streamid.training.torch_layers import CausalNet

LAYERS = (
    Layer(16, frames=6, bins=5, time_stride=4, bin_stride=2),
    Layer(16, frames=2, bins=3, bin_stride=2),
    Layer(64),
    Layer(64, frames=3, residual=True),
    Layer(64, frames=3, dilation=3, residual=True),
    Layer(64, frames=3, dilation=9, residual=True),
    Layer(1, linear=True),
)

_STEPS = 2500
_BATCH = 48
_FRAMES = 400


def train(run: TrainingRun) -> bool:
    bank, plan = run.bank, Plan.of(run, "detector", _STEPS)
    torch.manual_seed(plan.seed)
    model = CausalNet(LAYERS, TELEPHONE_BINS.stop - TELEPHONE_BINS.start)
    with torch.no_grad():
        model.convs[-1].norm.weight.fill_(4)  # logits this wide would take many steps to grow

    def loss_of(rng: Generator, done: float, device: torch.device) -> Tensor:
        spectra, labels = (torch.from_numpy(a).to(device) for a in detector_batch(bank, _BATCH, _FRAMES, rng))
        logits = model(spectra)[..., 0].float()
        targets = labels.view(*logits.shape, -1).mean(2)
        # Where speech starts and ends is vague; that a stretch of noise is not speech is certain.
        weights = torch.where(targets.amax(1, keepdim=True) > 0, 1.0, 3.0)
        return functional.binary_cross_entropy_with_logits(logits, targets, weights)

    if finished := fit(model, loss_of, plan):
        save_arrays(run.folder / "detector.npz", model.export())
    return finished
