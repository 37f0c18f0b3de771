"""The page's files, its tokens, and the documented proxy."""

from playwright.sync_api import expect

from tests.page.support import TOKEN
from tests.server.cluster.programs import certificate, proxy_running
from tests.support import recording


def test_only_the_pages_own_files_are_served(serve, portal):
    server = serve(token=TOKEN).server
    assert "meeting/main.js" in portal.call(server.request, "/")[1]
    assert portal.call(server.request, "/meeting/common/dom.js")[0] == 200
    for path in ("/meeting/../../pyproject.toml", "/meeting/%2e%2e/meeting/main.js", "/meeting/common"):
        assert portal.call(server.request, path)[0] == 404


def test_a_token_is_asked_for_again_if_it_is_wrong_or_lacks_a_scope(serve, open_tab):
    tokens = [{"name": scope, "secret": scope * 8, "scopes": [scope]} for scope in ("identify", "enroll")]
    network = serve(tokens=tokens)
    tab = open_tab(network.home)
    tab.drop(recording("stranger", "enroll"))
    tab.give_token("wrong")
    expect(tab.dialog).to_contain_text("The server refused that token")
    tab.give_token("enroll" * 8)
    expect(tab.dialog).to_contain_text("lacks the scope identify")
    tab.give_token(f" {'identify' * 8} ")
    expect(tab.headline).to_have_text("Finished")

    tab.name("Speaker 1", "Cy", enroll=True)
    expect(tab.dialog).to_contain_text("lacks the scope enroll")
    tab.give_token("enroll" * 8)
    expect(tab.notice).to_contain_text("Cy is enrolled")
    assert " Cy " in tab.download("RTTM")[1], "the first token is still used for its own scope"

    tab.name("Cy", "Di")
    expect(tab.dialog).to_contain_text("lacks the scope manage")
    tab.press("Cancel")
    expect(tab.dialog).to_contain_text("They are still enrolled as Cy")
    expect(tab.page.locator(".talk .badge")).to_have_text("enrolled as Cy")


def test_a_real_microphone_over_https_through_the_proxy(serve, open_tab, tmp_path):
    port = serve(token=TOKEN).server.port
    with proxy_running("nginx", tmp_path, certificate(tmp_path), port, port) as proxy:
        tab = open_tab(f"https://127.0.0.1:{proxy}/", microphone=None)
        tab.press("Start microphone")
        tab.give_token(TOKEN)
        expect(tab.button("Pause")).to_be_enabled()
        tab.page.reload()
        expect(tab.button("Pause")).to_be_enabled()
        expect(tab.headline).to_have_text("bo")
        expect(tab.names).to_contain_text(["bo"])
        assert " bo " in tab.download("RTTM")[1]
        tab.page.wait_for_function("() => document.querySelector('.gauges progress').value > 0.3")
        tab.go("People")
        expect(tab.page.locator(".list .name")).to_have_text(["ana", "bo"])
    assert TOKEN not in (tmp_path / "access.log").read_text()
