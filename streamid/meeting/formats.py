"""Talk time for people to read, beside the writers of a meeting's files."""

from streamid.transcripts.formats import clock, json_lines, rttm_field, rttm_lines, vtt_lines

__all__ = ["clock", "json_lines", "rttm_field", "rttm_lines", "talk_lines", "vtt_lines"]


def talk_lines(seconds: dict[str, float]) -> list[str]:
    total = sum(seconds.values())
    rows = [f"{clock(round(own)):>8} {own / total:4.0%}  {name}" for name, own in seconds.items()]
    return ["Talk time:", *rows] if rows else ["No speech was found."]
