"""What a call asks for, and the names under which it may ask."""

import re
from dataclasses import dataclass
from functools import cache
from string import ascii_lowercase, digits
from typing import Literal, get_args

from pydantic import ConfigDict, ValidationError

from streamid.config.calls import Mix
from streamid.config.section import Section, describe_invalid
from streamid.errors import UsageError

Mode = Literal["identify", "verify", "enroll"]
Track = Literal["inbound", "outbound"]

_PREFIX = "streamid"
# `stream_id`, `streamId` and `upstreamid_2` are an application's own.
_PREFIXED = re.compile(r"(?<![a-zA-Z])(?:(?i:streamid)[\W_]+[^\W_]|[sS]treamid[A-Z])")
_PATH_SEPARATORS = re.compile(r"[.\[;:?/]")
_LONGEST_KEY = 100

_DISTINCTIVE = ("claim", "enroll", "consent", "dtmf_claim")
_CHOICES = {"mode": get_args(Mode), "track": get_args(Track), "mix": get_args(Mix), "call": ()}
"""Applications use these names too, so only its value can show that a doubtful field is meant for us."""
_OTHER_WORDS = {
    "claim": ("verify", "claimed", "claimname", "claimas"),
    "enroll": ("enrolment", "enrollment", "enrolname", "enrollname", "enrolas", "enrollas"),
    "mix": ("mixtype",),
}
_UNRELATED_WORDS = ("content", "code", "node", "model", "trace")


class Parameters(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # an account number may come as a number

    claim: str | None = None
    enroll: str | None = None
    consent: str | None = None
    mode: Mode | None = None
    dtmf_claim: bool = False
    call: str | None = None
    track: Track = "inbound"
    mix: Mix | None = None

    @classmethod
    def parse(cls, values: dict[str, object]) -> Parameters:
        try:
            parsed = cls.model_validate(values)
        except ValidationError as error:
            raise UsageError(f"call parameter {describe_invalid(error, 'parameter')}") from None
        return parsed.model_copy(update={"mode": parsed._mode()})

    def _mode(self) -> Mode:
        claims = self.claim is not None or self.dtmf_claim
        mode = self.mode or ("enroll" if self.enroll is not None else "verify" if claims else "identify")
        if (mode == "enroll") != (self.enroll is not None) or (mode == "enroll" and claims):
            raise UsageError("to enrol, give `enroll` with a name, and no claim or other mode")
        return mode


@dataclass(frozen=True, slots=True)
class Match:
    """A field that is meant for us, or looks it."""

    name: str | None
    """The parameter. None if only the prefix is ours."""
    exact: bool


def squeezed(key: str) -> str:
    """Without case and separators, such as the underscores that Asterisk leaves on an inherited variable."""
    return re.sub(r"[\W_]", "", key[:_LONGEST_KEY].lower())


_NAMES = {squeezed(name): name for name in Parameters.model_fields}


def match(key: str, value: object, *, shared: bool) -> Match | None:
    """None for an application's own field. `shared` is for a place where `mode`, say, is seldom ours."""
    word = squeezed(key)
    bare = word.removeprefix(_PREFIX)
    if (name := _NAMES.get(bare)) and (bare != word or name in _DISTINCTIVE or not shared):
        return Match(name, exact=True)
    for spelling in (bare, squeezed(_PATH_SEPARATORS.split(key[:_LONGEST_KEY])[-1])):
        name = _near_misses().get(spelling)
        if name and (name in _DISTINCTIVE or (isinstance(value, str) and value.lower() in _CHOICES[name])):
            return Match(name, exact=False)
    if word == "mixed":
        return Match("mix", exact=False)
    for spelling, name in _NAMES.items():
        if word.endswith(spelling) and word.removesuffix(spelling) in _near_prefixes():
            return Match(name, exact=False)
    return Match(None, exact=False) if _PREFIXED.search(key[:_LONGEST_KEY]) else None


@cache
def _near_misses() -> dict[str, str]:
    return {
        spelling: name
        for word, name in _NAMES.items()
        for spelling in (*_one_edit_from(word), *_OTHER_WORDS.get(name, ()))
        if spelling not in _UNRELATED_WORDS
    }


@cache
def _near_prefixes() -> set[str]:
    return _one_edit_from(_PREFIX)


def _one_edit_from(word: str) -> set[str]:
    """With a character added, dropped or changed, or two swapped; and the word itself."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    return {
        head + new + rest
        for head, tail in cuts
        for new in ("", *ascii_lowercase, *digits)
        for rest in (tail, tail[1:])
    } | {head + tail[1::-1] + tail[2:] for head, tail in cuts}
