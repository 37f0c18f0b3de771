import json
import random

import av
import pytest

from streamid import Turn
from streamid.transcripts import Cue, Word, attribute, file_lines, read_transcript

VOCABULARY = ["so", "Yes.", "R&D", "<inaudible>", "<b>", "-->", "42", "naïve,", "don't", "{x}", "—", "NOTE"]


def turns(*some):
    return [Turn(0, *one, enrolled=False, final=True) for one in some]


def cue(text, start, step=0.5):
    words = [Word(start + n * step, start + (n + 1) * step, f" {w}") for n, w in enumerate(text.split())]
    return Cue(start, words[-1].end, tuple(words))


def said(cues, *some):
    return [(passage.speaker, passage.text) for passage in attribute(cues, turns(*some))]


def test_a_cue_with_word_times_is_split_where_the_speaker_changes():
    both = (0, 1.1, "a"), (1.1, 3, "b")
    assert said([cue("Are you? Yes I am.", 0)], *both) == [("a", "Are you?"), ("b", "Yes I am.")]
    whole = Cue(0, 2.5, (Word(0, 2.5, "Are you? Yes I am."),))
    assert said([whole], *both) == [("b", "Are you? Yes I am.")]


def test_in_overlap_a_sentence_stays_whole_and_an_interjection_is_its_speakers():
    cues = [cue("We ship it on Friday then.", 0), cue("Right.", 1.5)]
    assert said(cues, (0, 3, "a"), (1.4, 2.1, "b")) == [("a", "We ship it on Friday then."), ("b", "Right.")]


def test_words_far_from_all_speech_have_no_speaker():
    assert said([cue("near", 2), cue("far", 9)], (0, 1, "a")) == [("a", "near"), (None, "far")]
    assert said([cue("alone", 0)]) == [(None, "alone")]


def random_meeting(draw):
    """Times may overlap, run backwards or be missing, and words may be missing from their list."""
    segments, time = [], 0.0
    for _ in range(draw.randint(1, 12)):
        start = time = max(0, time + draw.choice([0, 0, 0.3, 5, -2]))
        texts, words = draw.choices(VOCABULARY, k=draw.randint(1, 8)), []
        for text in texts:
            timed = {"word": f" {text}", "start": time, "end": (time := time + draw.choice([0, 0.2, 1]))}
            words += draw.choices([[timed], [{"word": text}], []], [8, 1, 1])[0]
        segment = {"start": start, "end": time, "text": " " + " ".join(texts)}
        segments.append(segment | draw.choice([{}, {"words": words}, {"words": words}]))
    starts = sorted(round(draw.uniform(0, time + 1), 2) for _ in range(draw.randint(0, 15)))
    return segments, turns(*((at, at + draw.choice([0.06, 1, 8]), draw.choice("ABC")) for at in starts))


@pytest.mark.parametrize("kind", ["jsonl", "vtt", "srt", "txt"])
def test_no_word_is_lost_added_or_reordered(kind):
    for seed in range(300):
        segments, spoken = random_meeting(random.Random(seed))
        lines = list(file_lines(kind, spoken, read_transcript(json.dumps(segments).encode())))
        if kind == "jsonl":
            texts = [json.loads(line)["text"] for line in lines]
        elif kind == "txt":
            texts = [line.partition("] ")[2] for line in lines]
        else:
            texts = [one.text for one in read_transcript("\n".join(lines).encode())]
        words = [word for text in texts for word in text.split() if word not in ("A:", "B:", "C:")]
        assert words == [word for segment in segments for word in segment["text"].split()], seed


def test_words_change_nobodys_talk_time():
    for seed in range(300):
        segments, spoken = random_meeting(random.Random(seed))
        lines = file_lines("jsonl", spoken, read_transcript(json.dumps(segments).encode()))
        talk = {one["speaker"]: one["talk_seconds"] for one in map(json.loads, lines) if one["speaker"]}
        ticks = {turn.speaker: set() for turn in spoken}
        for turn in spoken:
            ticks[turn.speaker].update(range(round(100 * turn.start), round(100 * turn.end)))
        assert talk == pytest.approx({name: len(own) / 100 for name, own in ticks.items()}), seed


@pytest.mark.parametrize(
    ("kind", "text", "shown"),
    [
        ("vtt", None, "R&D Lead"),
        ("vtt", "Q&A <inaudible>", "Q&A <inaudible>"),
        ("srt", None, "R&D Lead"),
        ("srt", "Q&A <inaudible> <i>", "R&D Lead: Q&A <inaudible> <i>"),
    ],
)
def test_ffmpeg_shows_names_and_words_as_they_are(tmp_path, kind, text, shown):
    lines = file_lines(kind, turns((0, 2, "R&D Lead")), text and [cue(text, 0)])
    (path := tmp_path / f"a.{kind}").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    with av.open(path) as file:
        (subtitle,) = [one for packet in file.demux() if packet.size for one in packet.decode()]
    assert subtitle.ass.decode().split(",", 8)[8].replace("\u2060", "") == shown
