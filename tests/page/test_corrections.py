"""Listening to a recording, correcting its labels, and taking them away."""

import json
import re

import av
import numpy as np
from playwright.sync_api import expect

from streamid.meeting import rttm_lines
from tests.meeting.support import RATE, Meeting, overlapping, silence
from tests.page.support import MARKUP
from tests.support import recording

FOUR = ("ana:turn1", "stranger:turn3", "bo:turn1", "stranger:turn2")


def test_a_turn_is_heard_given_away_split_off_removed_and_all_undone(tab):
    meeting, page = Meeting(*FOUR), tab.page
    tab.label(meeting.samples)
    expect(tab.names).to_have_text(["ana", "Speaker 1", "bo"])
    first = tab.turns()

    tab.turn("bo").click()
    longest = max((turn for turn in first if turn.speaker == "bo"), key=lambda turn: turn.end - turn.start)
    start = round(RATE * longest.start)
    heard = page.evaluate("() => [...played[0].subarray(0, 8000)]")
    np.testing.assert_allclose(heard, meeting.samples[start : start + 8000], atol=2e-4)

    tab.press("Give to…")
    tab.dialog.get_by_role("combobox").select_option(label="ana")
    tab.press("Give", "Split Speaker 1")
    for box, turn in zip(
        tab.dialog.get_by_role("checkbox").all(), [t for t in first if t.speaker == "Speaker 1"], strict=True
    ):
        box.set_checked(turn.start > longest.start)
    tab.fill("Their name (optional)", MARKUP)
    tab.press("Split")
    assert meeting.labels(tab.turns()) == ["ana", "Speaker 1", "ana", MARKUP]

    tab.press("Second pass", "Start")
    tab.closed()
    assert meeting.labels(tab.turns()) == ["ana", "Speaker 1", "ana", MARKUP]

    tab.press("Remove Speaker 1", "Merge ana")
    tab.dialog.get_by_role("combobox").select_option(label=MARKUP)
    tab.press("Merge")
    expect(tab.names.filter(has_not_text="bo")).to_have_text([MARKUP])
    assert page.locator("main img, #notice img").count() == 0
    tab.press("Undo that", "Undo", "Undo", "Undo")
    page.keyboard.press("Control+z")
    expect(tab.names).to_have_text(["ana", "Speaker 1", "bo"])
    assert tab.turns() == first
    tab.press("Redo")
    assert meeting.labels(tab.turns()) == ["ana", "Speaker 1", "ana", "Speaker 1"]


def test_a_long_meeting_shows_whole_with_overlap_and_can_be_zoomed_and_cut(tab):
    samples, page = np.concatenate([overlapping("ana", "bo")[0], silence(90)]), tab.page
    tab.label(samples)
    expect(page.locator(".names")).to_contain_text("Overlap")
    expect(page.locator(".names")).to_contain_text("Second pass")
    widths = "(scroller) => Math.round(scroller.scrollWidth / scroller.clientWidth)"
    assert page.locator(".scroller").evaluate(widths) == 1

    page.locator(".scroller").press("ArrowRight")
    expect(page.locator(".selection")).to_contain_text("bo, 0:00")
    tab.press("Zoom in", "Zoom in")
    assert page.locator(".scroller").evaluate(widths) == 4
    box, before = tab.turn("bo").bounding_box(), tab.talk()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 5)
    page.mouse.up()
    tab.press("Remove")
    expect(tab.notice).to_contain_text("Removed 1 turn of bo")
    tab.press("Whole meeting")
    assert page.locator(".scroller").evaluate(widths) == 1
    assert 2 <= before["bo"] - tab.talk()["bo"] <= 5


def test_downloads_are_the_commands_own_and_keep_names_whole(tab, network, tmp_path):
    tab.label(Meeting(*FOUR[:2]).samples)
    tab.name("Speaker 1", "R&D Lead")
    tab.name("ana", "Anna")
    tab.name("Anna", "ana")
    turns = tab.turns()
    assert {turn.speaker: turn.enrolled for turn in turns} == {"ana": True, "R&D Lead": False}
    assert tab.download("RTTM") == ("stand up.rttm", "\n".join(rttm_lines(turns, "stand up")) + "\n")
    with av.open(tab.file("read.vtt", tab.download("WebVTT")[1].encode())) as subtitles:
        cues = [cue for packet in subtitles.demux() if packet.size for cue in packet.decode()]
    assert cues[-1].dialogue == b"R&D Lead"

    with network.down():
        tab.press("RTTM")
        expect(tab.notice).to_contain_text("The server cannot be reached")
        kept = json.loads(tab.download("Save the turns as JSON")[1])
    status, text = network.portal.call(
        network.server.request, "/v1/transcript", None, None, "POST", json.dumps(kept)
    )
    assert (status, text) == (200, tab.download("RTTM")[1])


def test_a_name_in_use_brings_a_question_even_when_disconnected(tab, network):
    tab.label(Meeting(*FOUR[:2]).samples)
    with network.down():
        tab.name("Speaker 1", "ana")
        expect(tab.dialog).to_contain_text("ana is already in this meeting")
        tab.press("Use another name")
        expect(tab.names).to_have_text(["ana", "Speaker 1"])
        tab.press("Save", "Merge")
        expect(tab.names).to_have_text(["ana"])
        tab.press("Undo")
        expect(tab.names).to_have_text(["ana", "Speaker 1"])


def test_nothing_is_cleared_until_the_next_meeting_has_started(tab, network):
    tab.label(Meeting(*FOUR[:2]).samples)
    tab.press("New meeting", "Keep it")
    tab.drop(tab.file("notes.opus", b"not audio"))
    tab.press("Discard")
    expect(tab.notice).to_contain_text("notes.opus is not a recording")
    with network.down():
        tab.press("Start microphone", "Discard")
        expect(tab.notice).to_have_text(
            re.compile(r"^The server cannot be reached\. Check that it is running\.")
        )
    tab.page.evaluate("""() => {
        navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException("", "NotAllowedError"));
    }""")
    tab.press("Start microphone", "Discard")
    expect(tab.notice).to_contain_text("The microphone is blocked")
    expect(tab.names).to_have_text(["ana", "Speaker 1"])

    tab.drop(recording("bo", "turn1"))
    tab.press("Discard")
    expect(tab.names).to_have_text(["bo"])


def test_a_transcript_shows_by_speaker_follows_corrections_and_downloads(tab):
    meeting, page = Meeting(*FOUR[:2]), tab.page
    said = [[" Good", " morning."], [" <b>Café</b>", " first?"]]
    words = [
        {"word": word, "start": start + 1 + place, "end": start + 2 + place}
        for (start, _, _), part in zip(meeting.script, said, strict=True)
        for place, word in enumerate(part)
    ]
    cue = {"start": 0, "end": meeting.seconds, "text": "".join(one["word"] for one in words), "words": words}
    tab.label(meeting.samples, tab.file("words.json", json.dumps({"segments": [cue]}).encode()))
    expect(page.locator(".speech .name")).to_have_text(["ana", "Speaker 1"])
    expect(page.locator(".speech p")).to_have_text(["Good morning.", "<b>Café</b> first?"])

    tab.drop(tab.file("other.json", b"{]"))
    expect(tab.notice).to_contain_text("other.json was not opened")
    tab.name("Speaker 1", "Cy")
    expect(page.locator(".speech .name")).to_have_text(["ana", "Cy"])
    page.evaluate("""() => {
        // Playing stands still after a second, so a slow machine cannot miss it.
        AudioBufferSourceNode.prototype.start = function () {
            Object.defineProperty(this.context, "currentTime", { value: this.context.currentTime + 1 });
        };
        AudioBufferSourceNode.prototype.stop = () => {};
    }""")
    page.get_by_text("first?").click()
    expect(page.locator(".playing")).to_contain_text("first?")
    tab.press("Stop")
    expect(page.locator(".playing")).to_have_count(0)
    assert re.search(r"(?s)ana.*Good morning\..*Cy.*<b>Café</b> first\?", tab.download("Text")[1])
