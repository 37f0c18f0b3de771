"""Settings of decisions and enrolment."""

from typing import Self

from pydantic import Field, model_validator

from streamid.config.section import Section

SHORTEST_DECISION = 1.0
"""Seconds of speech. Thresholds are measured on the looks from here on."""


class DecisionSettings(Section):
    false_accept_rate: float = Field(default=0.01, ge=1e-6, le=0.2)
    false_name_rate: float = Field(default=0.02, ge=1e-6, le=0.2)
    min_speech_seconds: float = Field(default=SHORTEST_DECISION, ge=SHORTEST_DECISION, le=60)
    max_verify_seconds: float = Field(default=15.0, ge=1, le=120)
    stranger_prior: float = Field(default=0.5, ge=1e-6, lt=1)
    min_probability: float | None = Field(default=None, ge=0.5, lt=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_speech_seconds > self.max_verify_seconds:
            raise ValueError("min_speech_seconds is more than max_verify_seconds")
        return self


class EnrollmentSettings(Section):
    keep_audio: bool = True
    min_speech_seconds: float = Field(default=5.0, ge=1, le=60)
    max_speech_seconds: float = Field(default=300.0, ge=60, le=900)


class AdaptationSettings(Section):
    enabled: bool = False
    max_seconds: float = Field(default=60.0, ge=5, le=300)
    false_accept_rate: float = Field(default=1e-4, ge=1e-6, le=0.01)
