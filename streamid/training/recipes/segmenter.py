"""Trains the segmenter, which finds speech, overlap and changes of speaker in meetings."""

from collections import defaultdict
from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from streamid.compute.arrays import Arrays, Floats, load_arrays, save_arrays
from streamid.compute.layers import Layer
from streamid.frontend.spectra import MEL_BINS, WIDE_RATE, hop_length, mel_power, window_length
from streamid.models.segmenter import CUES, DELAYS, STEP_FRAMES, STEPS_A_BLOCK, cues_of
from streamid.training.bank import build_bank, pack, unpack
from streamid.training.batches import in_a_room
from streamid.training.channels import at_level, sped_up
from streamid.training.conversations import Talker, simulate
from streamid.training.loop import Plan, fit
from streamid.training.run import TrainingRun
from streamid.training.torch_layers import CausalNet

_OUTPUTS = DELAYS * CUES
_VOICE_SIZE = 20  # outputs that only training uses: telling voices apart helps to hear a change
LAYERS = (
    Layer(32, frames=4, bins=5, time_stride=2, bin_stride=2),
    Layer(32, frames=3, bins=3, time_stride=2, bin_stride=2),
    Layer(32, frames=3, bins=3, residual=True),
    Layer(128),
    *(Layer(128, frames=3, dilation=dilation, residual=True) for dilation in (1, 2, 4, 8, 16)),
    Layer(128, frames=3, dilation=3, residual=True),
    Layer(_OUTPUTS + _VOICE_SIZE, linear=True),
)

_STEPS = 7000
_BATCH = 20
_FRAMES = 960
_CONVERSATION_FRAMES = 3000
_CONVERSATIONS_A_STEP = 0.4
_MOST_PEOPLE = 4
_HARD_AFTER = 0.45  # of the training come lulls and loud noises, so that loudness does not pass for speech
_LULL_CHANCE = 0.15
_APART_STEPS = 15  # nearer steps share their sound as well as their speaker


def train(run: TrainingRun) -> bool:
    steps = run.steps or _STEPS
    noises = build_bank([], run.channels, run.work_folder / "bank", run.seed, run.track)
    name = f"{noises.digest}-{sum(voice.seed for voice in run.voices):x}-{run.seed}-{steps}"
    if not (path := run.work_folder / f"conversations-{name}.npz").exists():
        save_arrays(path, _conversations(run, 1 + round(steps * _CONVERSATIONS_A_STEP)))
    pool = load_arrays(path)
    torch.manual_seed(run.seed)
    model = CausalNet(LAYERS, MEL_BINS)
    with torch.no_grad():  # logits this wide and low would take many steps to grow
        model.convs[-1].norm.weight.fill_(3)
        model.convs[-1].norm.bias[:_OUTPUTS] = torch.tensor([3.0, -3.5, -4.5]).repeat(DELAYS)

    def loss_of(rng: Generator, done: float, device: torch.device) -> Tensor:
        spectra, active, cues = [], [], []
        hard = done >= _HARD_AFTER
        for row in rng.integers(len(pool["spectra"]), size=_BATCH):
            start = rng.integers((_CONVERSATION_FRAMES - _FRAMES) // STEP_FRAMES)
            chosen = slice(start, start + _FRAMES // STEP_FRAMES)
            spectra.append(unpack(pool["spectra"][row, start * STEP_FRAMES :][:_FRAMES]))
            active.append(pool["active"][row, chosen])
            cues.append(pool["cues"][row, chosen])
            if hard and rng.random() < _LULL_CHANCE:
                lull = np.arange(len(cues[-1])) < rng.integers(len(cues[-1]) * 3 // 2)
                spectra[-1][lull.repeat(STEP_FRAMES)] = 0
                active[-1] = active[-1] & ~lull[:, None]
                cues[-1] = cues_of(active[-1])
        batch = in_a_room(noises, np.stack(spectra), rng, bursts=hard), np.stack(active), np.stack(cues)
        inputs, speakers, targets = (torch.from_numpy(part).to(device).float() for part in batch)
        outputs = model(inputs).float()
        return _cue_loss(outputs[..., :_OUTPUTS], targets) + _voice_loss(outputs[..., _OUTPUTS:], speakers)

    plan = Plan(steps, run.seed, run.work_folder / f"segmenter-{name}.pt", run.deadline, run.track)
    if finished := fit(model, loss_of, plan):
        save_arrays(run.folder / "segmenter.npz", model.export())
    return finished


def _cue_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Each set of outputs describes the sound so many blocks ago."""
    losses = []
    for delay, logits in enumerate(outputs.split(CUES, dim=2)):
        late = delay * STEPS_A_BLOCK
        errors = functional.binary_cross_entropy_with_logits(
            logits[:, late:], targets[:, : targets.shape[1] - late], reduction="none"
        )
        losses.append((errors * errors.new_tensor([1, 2, 1])).mean())
    return 3 * torch.stack(losses).mean()


def _voice_loss(voices: Tensor, speakers: Tensor) -> Tensor:
    """Steps of one speaker point the same way, a block later."""
    voices, speakers = voices[:, STEPS_A_BLOCK::3], speakers[:, :-STEPS_A_BLOCK:3]
    voices, alone = functional.normalize(voices, dim=2), (speakers.sum(2) == 1).float()
    place = 3 * torch.arange(voices.shape[1], device=voices.device)
    weights = alone[:, :, None] * alone[:, None] * ((place[:, None] - place).abs() >= _APART_STEPS)
    same = (speakers @ speakers.mT).float().clamp(max=1)
    errors = functional.binary_cross_entropy_with_logits((voices @ voices.mT).float() * 8 - 4, same, weights)
    return 0.5 * errors / weights.mean().clamp(min=0.01)


def _conversations(run: TrainingRun, count: int) -> Arrays:
    rng = np.random.default_rng(run.seed)
    sources = defaultdict(list)
    for number, voice in enumerate(run.voices):
        sources[voice.source].append(number)
    sizes = np.array([sum(path.stat().st_size for path in voice.paths) for voice in run.voices], float)
    talker = cache(lambda number: Talker.of(np.pad(run.voices[number].read(), (0, WIDE_RATE // 10))))
    spectra = np.empty((count, _CONVERSATION_FRAMES, MEL_BINS), np.uint8)
    active = np.zeros((count, _CONVERSATION_FRAMES // STEP_FRAMES, _MOST_PEOPLE), np.bool_)
    for row in run.track(range(count), "Simulating conversations", count):
        # People of one source were recorded alike, and one voice at two speeds even more so.
        # Otherwise a change of microphone would give every change of speaker away.
        alike = sources[run.voices[rng.choice(len(sizes), p=sizes / sizes.sum())].source]
        people = min(len(alike), rng.choice(_MOST_PEOPLE, p=[0.06, 0.34, 0.3, 0.3]) + 1)
        cast = rng.choice(alike, people, replace=False, p=sizes[alike] / sizes[alike].sum())
        speeds = rng.choice([0.88, 0.94, 1, 1, 1, 1.08], people)
        if people > 1 and rng.random() < 0.2:
            cast[1], speeds[:2] = cast[0], (0.9, 1.1)
        talkers = [Talker.of(sped_up(talker(who).samples, x)) for who, x in zip(cast, speeds, strict=True)]
        sound, speaking = simulate(talkers, run.channels, _CONVERSATION_FRAMES, rng)
        spectra[row] = pack(_spectra(at_level(sound, -24)))
        active[row, :, :people] = speaking[STEP_FRAMES // 2 :: STEP_FRAMES]
    return {"spectra": spectra, "active": active, "cues": np.stack([cues_of(own) for own in active])}


def _spectra(sound: Floats) -> Floats:
    """Framed as a stream is."""
    padded = np.pad(sound, (window_length(WIDE_RATE) - hop_length(WIDE_RATE), 0))
    return np.asarray(mel_power(padded[None], WIDE_RATE)[0])
