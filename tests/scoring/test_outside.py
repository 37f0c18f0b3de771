import json

import numpy as np
import pytest

from tests.support import recording


@pytest.fixture
def own(tmp_path):
    (config := tmp_path / "own.toml").write_text('[recognition]\nfolder = "."\n')
    return ["--config", config]


def past_claims(count=4000):
    """Two independent systems. The outside one is a distance, with the ratio 4.5 - 3x about a centre of 3."""
    rng, target = np.random.default_rng(0), np.arange(count) % 2
    voice = 2 * (rng.standard_normal(count) + 2 * target) - 2
    return zip(target, 3 + rng.standard_normal(count) - 3 * target, voice, strict=True)


@pytest.mark.parametrize(
    "form",
    ["{} {:.3f} {:.3f}\n", '"{}",{:.3f},{:.3f}\r\n\r\n', "{};{:.3f};{:.3f}\r\n"],
    ids=["plain", "csv", "german"],
)
def test_the_fit_finds_what_the_score_adds(cli, own, tmp_path, form):
    text = "".join(form.format(*claim) for claim in past_claims())
    text = "\ufefftruth;face;voice\r\n" + text.replace(".", ",") if ";" in form else text
    (listed := tmp_path / "claims.txt").write_text(text, encoding="utf-8")
    assert "fused" in cli("calibrate", "--outside", listed, *own).out
    fitted = json.loads((tmp_path / "calibration-outside.json").read_text())
    assert (fitted["slope"], fitted["offset"]) == pytest.approx((-3, 4.5), abs=0.5)


def test_it_shifts_the_ratio_but_cannot_stand_in_for_the_voice(cli, own, tmp_path):
    def verify(voice, *more):
        return cli("verify", "bo", recording(voice, "turn1"), "--json", *own, *more)

    assert "calibrate --outside" in verify("bo", "--outside", 1).err
    calibration = {"slope": 1, "offset": 0, "lowest": -40, "highest": 40}
    (tmp_path / "calibration-outside.json").write_text(json.dumps(calibration))
    (alone,), (helped,) = verify("bo").records, verify("bo", "--outside", 1e9).records
    assert helped["decision"] == "accept" and 40 < helped["llr"] <= alone["llr"] + 40.01
    assert verify("bo", "--outside", -40).records[0]["decision"] == "reject"
    assert verify("ana", "--outside", 40).records[0]["decision"] != "accept"
    assert "finite" in verify("bo", "--outside", "nan").err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("target 1\nmaybe 2\n", ":2: 'maybe' is not a label"),
        ("1 2\n0 1 3", "every line"),
        ("1 2", "needs 20"),
    ],
)
def test_a_bad_list_names_the_cause(cli, own, tmp_path, text, cause):
    (listed := tmp_path / "claims.txt").write_text(text)
    result = cli("calibrate", "--outside", listed, *own)
    assert result.status == 2 and cause in result.err
