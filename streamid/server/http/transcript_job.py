"""The process that answers one request for a transcript: the body on its input, the answer on its output."""

import base64
import json
import os
import sys
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from streamid.errors import UsageError
from streamid.names import normal_name
from streamid.transcripts.attribution import Speech, attribute
from streamid.transcripts.formats import Format, file_lines
from streamid.transcripts.reading import parse_transcript, read_transcript
from streamid.transcripts.words import LATEST_SECONDS, Cue, Passage

REFUSED = 2
MEDIA_TYPES = {
    "json": "application/json", "jsonl": "application/jsonl", "srt": "application/x-subrip",
    "vtt": "text/vtt", "rttm": "text/plain", "txt": "text/plain",
}  # fmt: skip

_MOST_TURNS, _MOST_SPEAKERS = 100_000, 1000
_Seconds = Annotated[float, Field(ge=0, le=LATEST_SECONDS), AfterValidator(lambda time: round(time, 3))]


class GivenTurn(BaseModel):
    start: _Seconds
    end: _Seconds
    speaker: Annotated[str, AfterValidator(normal_name)]
    enrolled: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end < self.start:
            raise ValueError("a turn cannot end before it starts")
        return self


class TranscriptRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    turns: list[GivenTurn] = Field(max_length=_MOST_TURNS)
    format: Literal["json", "rttm", "vtt", "jsonl", "srt", "txt"] = "json"
    transcript: str | None = Field(None, description="The text of SRT, WebVTT or a Whisper's JSON.")
    transcript_base64: str | None = Field(None, description="In its place, the file's bytes.")
    recording: str = Field("meeting", min_length=1, max_length=255, description="The id in RTTM.")

    def cues(self) -> list[Cue] | None:
        if self.transcript_base64 is None:
            return None if self.transcript is None else parse_transcript(self.transcript)
        if self.transcript is not None:
            raise UsageError("give it as text or in base64, not both")
        try:
            data = base64.b64decode("".join(self.transcript_base64.split()), validate=True)
        except ValueError:
            raise UsageError("this is not base64") from None
        return read_transcript(data)


def answer(body: bytes) -> tuple[str, str]:
    """The media type and the text."""
    try:
        request = TranscriptRequest.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{'.'.join(map(str, ('body', *fault['loc'])))[:100]!a}: {fault['msg']}") from None
    if len({turn.speaker for turn in request.turns}) > _MOST_SPEAKERS:
        raise UsageError(f"the turns may have {_MOST_SPEAKERS} speakers")
    with UsageError.about("the transcript"):
        cues = request.cues()
    turns = Speech(request.turns)
    if request.format == "json":
        text = json.dumps({"passages": [_record(passage) for passage in attribute(cues or [], turns)]})
    else:
        text = "".join(
            f"{line}\n" for line in file_lines(Format(request.format), turns, cues, request.recording)
        )
    return MEDIA_TYPES[request.format], text


def _record(passage: Passage) -> dict[str, object]:
    words = [{"start": word.start, "end": word.end, "word": word.text} for word in passage.words]
    fields = ("start", "end", "speaker", "enrolled", "text")
    return {name: getattr(passage, name) for name in fields} | {"words": words}


def main() -> int:
    """Writes the media type on a line, then the file; or the reason for a refusal."""
    if sys.platform != "win32":
        os.nice(5)
    try:
        output, status = "\n".join(answer(sys.stdin.buffer.read())), 0
    except UsageError as refusal:
        output, status = str(refusal), REFUSED
    sys.stdout.buffer.write(output.encode(errors="backslashreplace"))
    return status


if __name__ == "__main__":
    sys.exit(main())
