"""Who said what: transcripts read, their words given to a meeting's turns, and the files written."""

from streamid.transcripts.attribution import attribute
from streamid.transcripts.formats import file_lines
from streamid.transcripts.reading import read_transcript
from streamid.transcripts.words import Cue, Passage, Word

__all__ = ["Cue", "Passage", "Word", "attribute", "file_lines", "read_transcript"]
