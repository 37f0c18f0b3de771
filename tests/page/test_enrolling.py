"""Storing a voice, and correcting that."""

import re

from playwright.sync_api import expect

from tests.meeting.support import Meeting
from tests.support import recording, tones, write_wav

KNOWN = {"ana": 1, "bo": 1}


def test_correcting_a_name_corrects_the_enrolment_made_from_that_row(tab, network):
    network.recognizer.store.remove("ana")
    tab.label(Meeting("ana:enroll", "stranger:enroll").samples)
    tab.name("Speaker 2", "Bea", enroll=True)
    expect(tab.notice).to_contain_text("Bea is enrolled")
    tab.name("Bea", "Ann")
    expect(tab.notice).to_contain_text("Bea is now enrolled as Ann")
    tab.name("Speaker 1", "Bea", enroll=True)
    expect(tab.notice).to_contain_text("Bea is enrolled")
    assert network.enrolled == {"Ann": 1, "Bea": 1, "bo": 1}
    assert network.recognizer.identify(recording("stranger", "turn1")).speaker == "Ann"

    tab.name("Bea", "Maria", enroll=True)
    expect(tab.notice).to_contain_text("Maria is enrolled with this speech already")
    assert network.enrolled == {"Ann": 1, "Maria": 1, "bo": 1}
    assert network.recognizer.identify(recording("ana", "turn1")).speaker == "Maria"

    tab.press("Undo", "Undo")
    expect(tab.notice).to_contain_text("still enrolled as Maria")
    tab.press("Take that back")
    expect(tab.notice).to_contain_text("is erased")
    assert network.enrolled == {"Ann": 1, "bo": 1}


def test_a_correction_leaves_alone_what_the_row_did_not_store(tab, network):
    tab.label(Meeting("bo:turn1", "bo:turn2").samples)
    tab.name("bo", "bo", enroll=True)
    expect(tab.notice).to_contain_text("bo is enrolled")
    assert network.enrolled == {"ana": 1, "bo": 2}
    tab.name("bo", "ana")
    expect(tab.dialog).to_contain_text("Not enrolled")
    assert network.enrolled == KNOWN


def test_a_misspelt_name_of_someone_recognised_is_corrected_in_the_store(tab, network):
    tab.label(Meeting("ana:turn1").samples)
    tab.press("Name ana")
    tab.fill("Name", "Anna")
    tab.dialog.get_by_label("Rename the enrolled ana too").check()
    tab.press("Save")
    tab.closed()
    assert network.enrolled == {"Anna": 1, "bo": 1}
    expect(tab.page.locator(".talk .badge")).to_have_text("enrolled")


def test_an_enrolment_that_the_connection_loses_says_so_and_can_be_tried_again(tab, network):
    tab.label(Meeting("stranger:enroll").samples)
    tab.press("Name Speaker 1")
    tab.fill("Name", "Cy")
    tab.dialog.get_by_label("Enrol this voice").check()
    tab.fill("How they agreed (optional)", "said so")
    with network.down():
        tab.press("Save")
        expect(tab.dialog).to_contain_text("Not enrolled. The server cannot be reached")
    assert network.enrolled == KNOWN
    tab.press("Save")
    expect(tab.notice).to_contain_text("Cy is enrolled")
    assert network.recognizer.store.speaker("Cy").consent.method == "said so"


def test_the_microphone_shows_what_is_missing_and_a_refusal_offers_what_it_names(tab, network):
    tab.press("Enrol a voice")
    tab.fill("Name", "ana")
    tab.press("Record")
    level = tab.dialog.get_by_label("Microphone level")
    expect(level).to_be_visible()
    tab.page.wait_for_timeout(2100)
    tab.say(2)
    expect(tab.dialog).to_contain_text("Nothing is being heard")
    expect(level).to_have_attribute("value", "0")
    tab.sound(tones(440, seconds=3))
    expect(tab.dialog).to_contain_text("the server counts no speech")
    expect(level).to_have_attribute("value", re.compile(r"^0\.6"))
    tab.say("stranger:turn1:2")
    expect(tab.dialog).to_contain_text(re.compile("[34] more seconds of speech"))
    expect(tab.button("Save")).to_be_disabled()

    tab.say("stranger:turn2", "stranger:turn3")
    expect(tab.dialog).to_contain_text(re.compile(r"1\d s of speech"))
    tab.press("Save")
    expect(tab.dialog).to_contain_text("Not enrolled")
    tab.press("Replace the voice of ana")
    expect(tab.notice).to_contain_text("ana is enrolled")
    assert network.recognizer.identify(recording("stranger", "enroll")).speaker == "ana"


def test_two_voices_under_one_name_and_one_under_two_each_get_their_own_remedies(tab, network, tmp_path):
    def use(path):
        with tab.page.expect_file_chooser() as chooser:
            tab.press("Use a recording instead")
        chooser.value.set_files(path)

    remedies = tab.dialog.get_by_role("alert").get_by_role("button")
    tab.press("Enrol a voice")
    tab.fill("Name", "Bob")
    use(write_wav(tmp_path / "both.wav", Meeting("ana:turn1", "bo:turn1").samples))
    expect(tab.dialog).to_contain_text("More than one person speaks. Use speech of Bob alone.")
    expect(remedies).to_have_text(["It is one person"])

    use(recording("bo", "enroll"))
    expect(remedies).to_have_text(["Rename bo to Bob", "They are two people"])
    tab.press("Rename bo to Bob")
    expect(tab.notice).to_contain_text("Bob is enrolled")
    assert network.enrolled == {"ana": 1, "Bob": 1}
