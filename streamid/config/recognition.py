"""Which models recognise, and where their files are."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from streamid.config.places import SHIPPED_MODELS, user_folder
from streamid.config.section import Section

Cohort = Literal["close", "close-far", "all"]
CohortMean = Literal["arithmetic", "geometric", "harmonic"]

Normalization = Literal["z", "t", "h"]


class RecognitionSettings(Section):
    models: tuple[str, ...] = Field(min_length=1)
    folder: Path | None = None
    """What `streamid train` and `calibrate` wrote; files that it lacks come from the package."""
    pretrained: str | None = Field(default=None, min_length=1)
    """The name or path of an ONNX model, which takes the place of `models`."""
    pretrained_threads: int = Field(default=1, ge=1, le=256)
    segmenter: str | None = Field(default=None, min_length=1)
    """The name or path of a pretrained segmentation model, which joins the embedded one in meetings."""
    normalization: Normalization | None = None
    cohort: Cohort = "close-far"
    """The background speakers that `reynolds` and `lpc` compare each person with."""
    cohort_mean: CohortMean = "arithmetic"

    @model_validator(mode="before")
    @classmethod
    def _pretrained_alone(cls, settings: Any) -> Any:
        if isinstance(settings, dict) and settings.get("pretrained") is not None:
            if settings.get("normalization"):
                raise ValueError("a pretrained model normalises its own scores; remove normalization")
            given = settings["pretrained"]
            path = str(given) if isinstance(given, Path) else given
            return {**settings, "models": ("pretrained",), "pretrained": path}
        return settings

    @property
    def own_folder(self) -> Path:
        """Where `streamid calibrate` writes. What is there is preferred to what is shipped."""
        return self.folder or user_folder()

    def file(self, name: str) -> Path:
        own = self.folder and self.folder / name
        return own if own and own.exists() else SHIPPED_MODELS / name
