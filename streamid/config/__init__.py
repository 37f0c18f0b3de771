"""Settings: a preset from `configs/`, or a TOML file laid over one."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from streamid.config.decisions import AdaptationSettings, DecisionSettings, EnrollmentSettings
from streamid.config.places import shipped_folder
from streamid.config.prompts import PromptSettings
from streamid.config.recognition import RecognitionSettings
from streamid.config.section import Section, describe_invalid, read_text
from streamid.config.server import ServerSettings
from streamid.config.store import StoreSettings
from streamid.errors import ConfigError


class Config(Section):
    """Get one from `load_config`."""

    recognition: RecognitionSettings
    decisions: DecisionSettings = Field(default_factory=DecisionSettings)
    enrollment: EnrollmentSettings = Field(default_factory=EnrollmentSettings)
    adaptation: AdaptationSettings = Field(default_factory=AdaptationSettings)
    prompts: PromptSettings = Field(default_factory=PromptSettings)
    store: StoreSettings = Field(default_factory=StoreSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)


def load_config(source: str | Path = "default", **sections: dict[str, Any]) -> Config:
    """A preset's name or a TOML file. Keywords override: `decisions={"false_accept_rate": 0.001}`."""
    settings = _read(source)
    for variable, section, key in (
        ("STREAMID_TOKEN", "server", "token"),
        ("STREAMID_STORE_KEY", "store", "key"),
    ):
        if secret := os.environ.get(variable, "").strip():
            settings = _merged(settings, {section: {key: secret}})
    try:
        config = Config.model_validate(_merged(settings, sections))
    except ValidationError as error:
        raise ConfigError(f"{source}: {describe_invalid(error, 'setting')}") from None
    if (folder := config.recognition.folder) and not folder.is_dir():
        raise ConfigError(f"{source}: recognition.folder: no such folder: {folder}")
    return config


def _read(source: str | Path) -> dict[str, Any]:
    presets = {path.stem: path for path in shipped_folder("configs").glob("*.toml")}
    if isinstance(source, str) and source in presets:
        return _parse(presets[source])
    choices = ", ".join(sorted(presets))
    if not Path(source).exists():
        raise ConfigError(f"{source}: neither a file nor a preset ({choices})")
    settings = _parse(Path(source))
    preset = str(settings.pop("preset", "default"))
    if preset not in presets:
        raise ConfigError(f"{source}: unknown preset {preset!r}; use one of {choices}")
    if isinstance(recognition := settings.get("recognition"), dict):
        for key, ending in (("folder", ""), ("pretrained", ".onnx"), ("segmenter", ".onnx")):  # or names
            if isinstance(path := recognition.get(key), str) and path.endswith(ending):
                recognition[key] = Path(source).parent / os.path.expanduser(path)
    return _merged(_parse(presets[preset]), settings)


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: {error}") from None


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged
