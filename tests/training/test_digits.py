import numpy as np
import pytest
import soxr

from streamid.audio.clips import Clip
from streamid.prompted.features import features_of
from streamid.prompted.models import MODEL_FILE, load_digit_models
from streamid.prompted.words import DIGITS, text_of
from tests.prompted.support import RATE, said
from tests.support import write_wav

pytest.importorskip("pocketsphinx", reason="needs the extra `recognition`")

WORDS = {"one": "1", "four": "4", "five": "5", "nine": "9", "seven": "7"}


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """The two synthetic voices at five speeds each, whose digits stand in for the commands."""
    monkeypatch.setattr("streamid.training.digits.COMMANDS", {w: DIGITS[int(d)] for w, d in WORDS.items()})
    monkeypatch.setattr("streamid.training.digits._FEWEST_TALKERS", 4)
    monkeypatch.setattr("streamid.training.digits._TESTS_A_TALKER", 3)
    monkeypatch.setattr("streamid.training.digits._COMPONENTS", 1)
    monkeypatch.setattr("streamid.training.phrases._SECONDS_A_VOICE", 4)
    rows = ["file\tspeaker\tclip_starts"]
    for voice in ("ana", "bo"):
        for speed in (0.92, 0.96, 1, 1.04, 1.08):
            takes = [said(voice, digit, take) for take in range(4) for digit in WORDS.values()]
            clips = [soxr.resample(np.pad(take, (RATE // 10, 0)), RATE * speed, 16_000) for take in takes]
            starts = np.cumsum([0, *map(len, clips[:-1])]) / 16_000
            write_wav(tmp_path / "corpus" / f"{voice}{speed}.wav", np.concatenate(clips))
            rows.append(f"{voice}{speed}.wav\t{voice}{speed}\t{','.join(map(str, starts))}")
    (tmp_path / "corpus/index.tsv").write_text("\n".join(rows))
    return tmp_path / "corpus"


def test_a_trained_background_tells_texts_and_voices_apart(cli, corpus, tmp_path):
    result = cli("digits", "train", corpus, corpus, "--out", tmp_path / "own")
    assert result.status == 0, result.err
    models = load_digit_models(tmp_path / "own" / MODEL_FILE)

    def frames(voice, take):
        return features_of(Clip.at_full_scale(said(voice, "145974", take), RATE))

    text = text_of("145974")
    ana = models.background.adapted(
        sum(models.background.statistics(frames("ana", t), text) for t in range(3))
    )
    own, other = (ana.match(frames(voice, 3), text) for voice in ("ana", "bo"))
    assert models.voice_llr(own.voice) > 0 > models.voice_llr(other.voice)
    assert own.shortfall <= models.tolerance < ana.match(frames("ana", 3), text_of("951447")).shortfall
