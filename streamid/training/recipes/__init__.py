"""How each model is trained: the module of its name, with `train(run)`, false if time ran out."""

import importlib
import importlib.util
import json

from streamid.config.recognition import RecognitionSettings
from streamid.errors import UsageError
from streamid.extras import require_extra
from streamid.training.run import TrainingRun


def train_all(
    settings: RecognitionSettings, run: TrainingRun, *, detector: bool, segmenter: bool = False
) -> bool:
    """True once everything is trained, and a configuration file that uses it is written."""
    names = [
        name
        for name in settings.models
        if name.isidentifier() and importlib.util.find_spec(f"{__name__}.{name}")
    ]
    if not names:
        raise UsageError(f"{', '.join(settings.models)}: nothing to train; see `streamid calibrate`")
    names = ["detector"] * detector + ["segmenter"] * segmenter + names
    try:
        recipes = [importlib.import_module(f"{__name__}.{name}") for name in names]
    except ModuleNotFoundError:
        require_extra("torch", "train", "training this")
        raise
    if not all(recipe.train(run) for recipe in recipes):
        return False
    if not run.config_path.exists():
        chosen = settings.model_dump(exclude_defaults=True) | {"folder": "."}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in chosen.items())
        run.config_path.write_text("".join(["[recognition]\n", *lines]))
    return True
