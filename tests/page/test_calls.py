"""The list of calls, and one call for an agent."""

import numpy as np
from playwright.sync_api import expect

from tests.page.support import TOKEN
from tests.server.support import talk


def test_calls_show_identity_verdict_and_alerts_and_an_agent_sees_one(serve, open_tab):
    network = serve(token=TOKEN)
    network.recognizer.store.set_watchlisted("ana")
    tab = open_tab(network.home, "#/calls")
    tab.give_token(TOKEN)
    live, recent = (
        tab.page.get_by_label(title).get_by_role("link") for title in ("Live calls", "Recent calls")
    )
    with network.call(talk("ana"), TOKEN, call="fraud"), network.call(talk("bo"), TOKEN, call="<b>a/1"):
        expect(live).to_contain_text(["Alert: ana", "bo"])
        live.get_by_text("<b>a/1").click()
        expect(tab.headline).to_have_text("Sounds like bo")
        tab.press("Link for an agent")
        link = tab.dialog.get_by_label("Link").input_value()
        assert TOKEN not in link
        agent = open_tab(network.home, link.removeprefix(network.home))
        expect(agent.headline).to_have_text("Sounds like bo")
        assert "token" not in agent.page.url
        expect(agent.page.get_by_role("button").or_(agent.page.get_by_role("link"))).to_have_count(0)

        tab.press("Close", "Verify a name")
        tab.fill("Name", "bo")
        tab.press("Verify")
        expect(agent.headline).to_have_text("Verified")
        with network.down():
            expect(agent.warning).to_contain_text("This is not up to date")
        expect(agent.warning).to_be_hidden()
    expect(agent.page.get_by_label("Verdict")).to_contain_text("Ended, and no longer watched")

    tab.go("Calls")
    expect(recent).to_have_count(2)
    tab.page.get_by_label("Search by id or name").fill("BO")
    expect(recent).to_contain_text(["Verified: bo"])
    tab.page.goto(f"{network.home}#/agent/fraud")
    expect(tab.headline).to_have_text("Watchlist alert")
    agent.page.goto(f"{network.home}#/agent/fraud")
    expect(agent.dialog).to_contain_text("one call alone")


def test_an_agent_sees_a_takeover_and_why_a_claim_is_undecided(open_tab, network):
    agent = open_tab(network.home, "#/agent/taken")
    expect(agent.page.get_by_label("Verdict")).to_contain_text("No live or recent call has this id yet")
    with network.call(np.concatenate([talk("bo")[:64_000], talk("ana")]), call="taken", claim="bo"):
        expect(agent.headline).to_have_text("Revoked")
    with network.call(talk("bo")[:6000], call="brief", claim="bo"):
        agent.page.goto(f"{network.home}#/agent/brief")
        expect(agent.page.get_by_label("Verdict")).to_contain_text("Live")
    expect(agent.page.get_by_label("Verdict")).to_contain_text(
        "whether this is bo. The caller said too little."
    )
