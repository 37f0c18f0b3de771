"""Managing those who are enrolled."""

from playwright.sync_api import expect

from tests.meeting.support import Meeting
from tests.page.support import MARKUP
from tests.server.support import talk
from tests.support import recording


def choose(tab, name):
    tab.page.locator(".list .name").get_by_text(name, exact=True).click()
    expect(tab.page.locator(".record h2")).to_have_text(name)


def test_a_person_is_found_renamed_and_managed_and_the_meeting_follows(tab, network):
    store, listed, record = (
        network.recognizer.store,
        tab.page.locator(".list .name"),
        tab.page.locator(".record"),
    )
    network.recognizer.enroll("bo", recording("bo", "turn1"))
    tab.label(Meeting("bo:turn2").samples)
    tab.go("People")
    expect(listed).to_have_text(["ana", "bo"])
    tab.page.get_by_label("Search by name").fill("b")
    expect(listed).to_have_text(["bo"])
    choose(tab, "bo")

    tab.press("Rename")
    tab.fill("Name", "ana")
    tab.press("Save")
    expect(tab.dialog).to_contain_text("already enrolled")
    tab.fill("Name", MARKUP)
    tab.press("Save")
    expect(record.locator("h2")).to_have_text(MARKUP)
    tab.press("Record consent")
    tab.fill("How they agreed", "signed form")
    tab.press("Save")
    expect(record).to_contain_text("signed form, recorded by local")
    tab.press("Erase recording 2", "Erase")
    expect(tab.button("Erase recording 2")).to_have_count(0)
    tab.press("Put on the watchlist", "Put on the watchlist")
    expect(record.locator(".badge")).to_have_text("watchlist")
    stored = store.speaker(MARKUP)
    assert (stored.state, stored.recordings, stored.consent.method) == ("watchlisted", 1, "signed form")
    tab.press("Take off the watchlist")
    expect(record.locator(".badge")).to_have_count(0)
    assert tab.page.locator("main img").count() == 0

    tab.press("Erase", "Erase")
    expect(tab.notice).to_contain_text("is erased")
    assert network.enrolled == {"ana": 1}
    tab.go("Meeting")
    expect(tab.names).to_have_text([MARKUP])
    expect(tab.page.locator(".talk .badge")).to_have_count(0)


def test_unlocking_opting_out_and_pages(serve, open_tab):
    network = serve(calls={"max_failed_claims": 1})
    store = network.recognizer.store
    tab = open_tab(network.home, "#/calls")
    with network.call(talk("bo"), claim="ana"):
        expect(tab.page.get_by_text("Rejected: ana")).to_be_visible()
    tab.go("People")
    choose(tab, "ana")
    expect(tab.page.locator(".list .badge")).to_have_text("locked")
    tab.press("Unlock")
    expect(tab.page.locator(".badge")).to_have_count(0)
    assert not store.speaker("ana").locked

    tab.press("Opt out", "Opt out")
    expect(tab.page.locator(".list .name")).to_have_text(["bo"])
    for number in range(50):
        store.opt_out(f"caller {number}")
    tab.page.get_by_label("Show", exact=True).select_option(label="Opted out")
    tab.press("Show more")
    expect(tab.page.locator(".list .name")).to_have_count(51)
    choose(tab, "ana")
    tab.press("Lift the opt-out", "Lift")
    expect(tab.page.locator(".list .name").first).to_have_text("caller 0")
    assert len(store.speakers("opted_out")) == 50
