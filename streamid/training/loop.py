"""A seeded, resumable training loop with a time limit."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from streamid.progress import Tracker
from streamid.training.run import TrainingRun
from streamid.training.torch_layers import CausalConv

_SAVE_EVERY_SECONDS = 60

Loss = Callable[[Generator, float, torch.device], Tensor]
"""The loss of one fresh batch, given how much of the training is done (0 to 1)."""


@dataclass(frozen=True)
class Plan:
    steps: int
    seed: int
    checkpoint: Path
    deadline: float
    """On the clock of `time.monotonic`."""
    track: Tracker

    @classmethod
    def of(cls, run: TrainingRun, name: str, default_steps: int) -> Plan:
        """A checkpoint belongs to one corpus, seed and length of training."""
        steps = run.steps or default_steps
        checkpoint = run.work_folder / f"{name}-{run.bank.digest}-{steps}.pt"
        return cls(steps, run.seed, checkpoint, run.deadline, run.track)


def fit(model: nn.Module, loss_of: Loss, plan: Plan) -> bool:
    """Train on from the checkpoint. False if the deadline came before the last step.

    A step's batch depends on the seed and its number alone, so pausing changes nothing.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model.to(device).train()
    optimisers = _optimisers(model)
    step = _restore(model, optimisers, plan.checkpoint, device)
    half_precision = _has_bfloat16(device)
    saved = time.monotonic()
    for _ in plan.track(range(step, plan.steps), "Training", plan.steps - step):
        if time.monotonic() > plan.deadline:
            break
        done = step / plan.steps
        with torch.autocast(device.type, torch.bfloat16, enabled=half_precision):
            loss = loss_of(np.random.default_rng([plan.seed, step]), done, device)
        torch.autograd.backward(loss)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * _rate(done)
            optimiser.step()
            optimiser.zero_grad()
        step += 1
        if time.monotonic() - saved > _SAVE_EVERY_SECONDS:
            _save(model, optimisers, step, plan.checkpoint)
            saved = time.monotonic()
    _save(model, optimisers, step, plan.checkpoint)
    model.cpu().eval()
    return step >= plan.steps


def _rate(done: float) -> float:
    """A short warm-up, a plateau, then a straight fall."""
    return min(0.05 + done / 0.02, 1, 0.01 + (1 - done) / 0.7)


def _optimisers(model: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the matrices, where it needs far fewer steps than Adam.

    A speaker's centre is drawn once in hundreds of steps. Adam would blow up the faint gradients
    in between and scatter it, so centres get plain descent.
    """
    matrices = [m.weight for m in model.modules() if isinstance(m, CausalConv | nn.Linear)]
    centres = [m.weight for m in model.modules() if isinstance(m, nn.Embedding)]
    rest = [p for p in model.parameters() if not any(p is other for other in matrices + centres)]
    return [
        *(torch.optim.SGD([table], lr=0.4) for table in centres),
        torch.optim.Muon(matrices, lr=3e-3, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, lr=3e-3, betas=(0.9, 0.99), weight_decay=0.02, fused=True),
    ]


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _save(model: nn.Module, optimisers: list[torch.optim.Optimizer], step: int, path: Path) -> None:
    states = [optimiser.state_dict() for optimiser in optimisers]
    partial = path.with_suffix(".partial")
    torch.save({"step": step, "model": model.state_dict(), "optimisers": states}, partial)
    partial.replace(path)


def _restore(
    model: nn.Module, optimisers: list[torch.optim.Optimizer], path: Path, device: torch.device
) -> int:
    if not path.exists():
        return 0
    checkpoint = torch.load(path, map_location=device, weights_only=True)
    model.load_state_dict(checkpoint["model"])
    for optimiser, state in zip(optimisers, checkpoint["optimisers"], strict=True):
        optimiser.load_state_dict(state)
    return int(checkpoint["step"])
