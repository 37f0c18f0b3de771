"""A live meeting, on a network that fails."""

import pytest
from playwright.sync_api import expect

from tests.meeting.support import Meeting


def seconds(*parts):
    return sum(end - start for start, end, _ in Meeting(*parts).script)


def test_a_hang_shows_within_five_seconds_and_loses_no_speech(tab, network):
    clock = tab.page.clock  # the page's time passes only when this test says so
    clock.pause_at("2100-01-01")
    tab.press("Start microphone")
    tab.say(1)
    with network.hung():
        tab.say("bo:turn1", 1)
        clock.run_for(5000)
        expect(tab.warning).to_contain_text("The server does not answer")
        expect(tab.headline).to_have_text("Waiting for the server")
        clock.run_for(20_000)  # until the page gives that connection up
        tab.say("ana:turn1", 1)
    clock.resume()
    tab.await_talk("bo", seconds("bo:turn1") - 2)
    tab.await_talk("ana", seconds("ana:turn1") - 2)
    expect(tab.warning).to_be_hidden()


def test_a_meeting_outlives_a_drop_and_a_reload(tab, network):
    tab.listen()
    tab.say("ana:turn1", "stranger:turn3", "bo:turn1", 1)
    expect(tab.names).to_have_text(["ana", "Speaker 1", "bo"])
    tab.name("Speaker 1", "Cy")

    with network.down():
        expect(tab.warning).to_contain_text("will be labelled once the server is back")
        tab.button("RTTM").scroll_into_view_if_needed()
        expect(tab.warning).to_be_in_viewport(ratio=1)
        tab.say("stranger:turn2", 1)
    tab.await_talk("Cy", seconds("stranger:turn3") + 2)

    tab.page.reload()
    expect(tab.names).to_have_text(["ana", "Cy", "bo"])
    tab.say("ana:turn2", "stranger:turn1", 1)
    tab.await_talk("Cy", seconds("stranger:turn3", "stranger:turn2") + 3)
    tab.turn("ana").click()
    assert tab.page.evaluate("() => played[0].some((sample) => sample > 0.05)")
    tab.press("Finish")
    expect(tab.headline).to_have_text("Finished")
    expected = {
        "ana": seconds("ana:turn1", "ana:turn2"),
        "Cy": seconds("stranger:turn1", "stranger:turn2", "stranger:turn3"),
        "bo": seconds("bo:turn1"),
    }
    talk = tab.talk()
    assert talk.keys() == expected.keys() and all(abs(talk[name] - expected[name]) < 2.5 for name in talk)


@pytest.mark.long
def test_a_long_meeting_goes_on_with_the_same_people_from_some_of_each_voice(tab, network):
    tab.listen()
    tab.say("stranger:turn3", "ana:turn1", "stranger:turn1")
    for _ in range(6):
        tab.say(100)
    tab.say("bo:turn1", 1)
    tab.await_talk("bo", 5)
    tab.name("Speaker 1", "Cy")
    with network.down():
        tab.say("stranger:turn2", "ana:turn2", 1)
    tab.await_talk("ana", seconds("ana:turn1") + 3)
    tab.await_talk("Cy", seconds("stranger:turn3", "stranger:turn1") + 2)
    tab.press("Finish")
    expect(tab.headline).to_have_text("Finished")
    expect(tab.names).to_have_text(["Cy", "ana", "bo"])


def test_a_pause_adds_no_time_and_enrolment_talk_stays_out(tab):
    tab.listen()
    tab.say("ana:turn1")
    for _ in range(3):
        tab.press("Pause", "Resume")
    expect(tab.button("Pause")).to_be_visible()
    tab.press("Enrol a voice")
    tab.fill("Name", "Cy")
    tab.press("Record")
    tab.say("stranger:enroll")
    tab.press("Save")
    expect(tab.notice).to_contain_text("Cy is enrolled")
    expect(tab.button("Pause")).to_be_visible()
    tab.say("bo:turn1")
    expect(tab.names).to_have_text(["ana", "bo"])
    tab.await_talk("bo", 5)
    tab.press("Finish")
    expect(tab.headline).to_have_text("Finished")
    assert abs(tab.turns()[-1].end - Meeting("ana:turn1", "bo:turn1").script[-1][1]) < 0.5
