import numpy as np
import pytest
import soxr

from streamid import load_config
from streamid.engine.loading import load_pipeline
from streamid.frontend.bands import Band
from streamid.scoring.fusion import Ensemble
from streamid.scoring.normalization import CHANNEL_SIZE, Normalized, channel_shapes
from streamid.training.hearing import hear
from tests.support import recording, speech, write_wav

BAND = Band.NARROW


@pytest.fixture(scope="module")
def heard():
    """The plain model, and statistics of 18 takes, of which the first 9 are muffled."""
    pipeline = load_pipeline(load_config("gmm", recognition={"normalization": "z"}).recognition)
    takes = [speech(voice, f"turn{n}")[:40_000] for voice in ("ana", "bo", "stranger") for n in (1, 2, 3)]
    takes = [np.convolve(take, np.float32([0.25, 0.5, 0.75, 0.75, 0.5, 0.25])) for take in takes] + takes
    return pipeline.ensemble.models[0].model, np.stack(
        [hear(pipeline, t, 16_000).vectors[BAND] for t in takes]
    )


@pytest.mark.parametrize("kind", ["z", "t", "h"])
def test_scores_match_naive_maths(heard, kind):
    plain, takes = heard
    enrolled, tests, muffled, clear = takes[[10, 13]], takes[[0, 9]], takes[2:9], takes[11:]
    cohort = np.vstack([muffled, clear])
    centres = np.stack([channel_shapes(own, BAND).mean(0) for own in (muffled, clear)])
    model = Normalized(plain, kind, {f"{BAND}.evidence": cohort, f"{BAND}.channels": centres})

    def raw(people, voices):
        return plain.scorer(plain.profiles(people[:, :-CHANNEL_SIZE], BAND), BAND)(voices[:, :-CHANNEL_SIZE])

    scores = model.scorer(model.profiles(enrolled, BAND), BAND)(tests)
    for scored, alike in enumerate([muffled, clear]):
        others = {
            "z": raw(enrolled, cohort),
            "h": raw(enrolled, alike),
            "t": raw(cohort, tests)[scored, :, None],
        }[kind]
        np.testing.assert_allclose(
            scores[scored], (raw(enrolled, tests)[scored] - others.mean(0)) / others.std(0), atol=1e-3
        )
    assert Ensemble([model]).calibration_name != Ensemble([plain]).calibration_name


def test_calibrate_gathers_a_private_cohort(cli, tmp_path):
    for number, speed in enumerate(np.geomspace(0.6, 1.5, 26)):
        samples = soxr.resample(
            speech(["ana", "bo", "stranger"][number % 3], "enroll"), 16_000 * speed, 16_000
        )
        write_wav(tmp_path / f"voices/{number}/a.wav", samples[: 12 * 16_000])
    (config := tmp_path / "h.toml").write_text(
        'preset = "gmm"\n[recognition]\nnormalization = "h"\nfolder = "."'
    )
    identify = ["identify", recording("bo", "turn1"), "--json", "--config", config]
    assert "streamid calibrate" in cli(*identify).err
    assert cli("calibrate", tmp_path / "voices", "--draws", 1, "--config", config).status == 0
    (result,) = cli(*identify).records
    assert result["scores"]["bo"] > result["scores"]["ana"] + 1
    assert [path.stat().st_mode & 0o077 for path in tmp_path.glob("impostors-*")] == [0]
