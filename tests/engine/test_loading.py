import json

import pytest

from streamid.compute.arrays import load_arrays, save_arrays
from streamid.config.places import SHIPPED_MODELS
from streamid.config.recognition import RecognitionSettings
from streamid.engine.loading import load_calibration, load_pipeline, own_calibration_path

BAND_OF_RELEASE = {"slopes": [[1, 1, 0]], "offset": [0, -9, 0], "slack": 0.25, "single_look_slack": 0.5}


@pytest.fixture
def own(tmp_path):
    settings = RecognitionSettings(models=("gmm",), folder=tmp_path)
    ensemble = load_pipeline(settings).ensemble
    return own_calibration_path(settings, ensemble), lambda: load_calibration(settings, ensemble)


def test_a_calibration_made_with_the_first_release_still_applies(own, caplog):
    path, load = own
    path.write_text(json.dumps({"wide": BAND_OF_RELEASE, "narrow": BAND_OF_RELEASE}))
    assert load().wide.threshold_offsets == (0.25, 0.5)
    assert not caplog.text


def test_no_calibration_applies_to_another_detector(own, caplog):
    path, load = own
    load().save(path)
    arrays = load_arrays(SHIPPED_MODELS / "detector.npz")
    save_arrays(path.with_name("detector.npz"), arrays | {"bias0": arrays["bias0"] + 1})
    assert load() is None
    assert f"{path} is not used, since it was made for another speech detector" in caplog.text


def test_a_calibration_for_other_model_files_is_reported(own, caplog):
    path, load = own
    (shipped := load()).save(stale := path.with_name("calibration-gmm-00000000.json"))
    assert load() == shipped
    assert f"{stale} is not used" in caplog.text
