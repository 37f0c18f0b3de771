"""Meeting labels. `Label` is the task; `whole_turns` and the rest write its events as files."""

from streamid.meeting.label import Label
from streamid.meeting.talk import whole_turns
from streamid.meeting.warmup import warm_up_meetings
from streamid.transcripts.formats import json_lines, rttm_lines, vtt_lines

__all__ = ["Label", "json_lines", "rttm_lines", "vtt_lines", "warm_up_meetings", "whole_turns"]
