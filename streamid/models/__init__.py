"""Speaker models. The model called `x` in a preset is the module `x` here or in `classic`, with a `load`."""

import importlib
import importlib.util

from streamid.config.recognition import RecognitionSettings
from streamid.errors import ConfigError
from streamid.models.protocol import SpeakerModel


def load_model(name: str, settings: RecognitionSettings) -> SpeakerModel:
    for module in (f"{__name__}.{name}", f"{__name__}.classic.{name}"):
        found = name.isidentifier() and importlib.util.find_spec(module)
        if found and (load := getattr(importlib.import_module(module), "load", None)):
            model: SpeakerModel = load(settings)
            return model
    raise ConfigError(f"recognition.models: unknown model {name!r}")
