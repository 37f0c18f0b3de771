"""One browser for all of these tests."""

from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect, sync_playwright

from streamid import Recognizer, load_config
from streamid.server.app import running
from tests.meeting.support import Meeting
from tests.page.network import Network
from tests.page.support import SPEAKING_TUBE, Tab
from tests.server.cluster.programs import program
from tests.server.support import Address
from tests.support import write_wav

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    """Its microphone plays bo's voice over and over."""
    sound = write_wav(tmp_path_factory.mktemp("microphone") / "bo.wav", Meeting("bo:turn1").samples)
    flags = [
        "--disable-gpu", "--disable-quic", "--ignore-certificate-errors", "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={sound}",
    ]  # fmt: skip
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium-headless-shell"), args=flags)


@pytest.fixture
def portal():
    """Runs servers on another thread, while the test waits for the browser."""
    with start_blocking_portal() as started:
        yield started


@pytest.fixture
def serve(portal, store):
    """Starts a server that knows ana and bo, with these `[server]` settings, behind a `Network`."""
    with ExitStack() as stack:

        def start(**settings):
            recognizer = stack.enter_context(Recognizer(store, load_config(server=settings)))
            server = stack.enter_context(
                portal.wrap_async_context_manager(running(recognizer, "127.0.0.1", 0))
            )
            network = Network(portal, Address(server.port, server), recognizer)
            return stack.enter_context(portal.wrap_async_context_manager(network))

        yield start


@pytest.fixture
def network(serve):
    return serve()


@pytest.fixture
def open_tab(browser, serve, tmp_path):
    """Any script error, or any request to elsewhere, fails the test. Tabs close before servers stop."""
    faults = []
    with ExitStack() as stack:

        def opened(home, place="", *, microphone=SPEAKING_TUBE, **options):
            context = stack.enter_context(browser.new_context(ignore_https_errors=True, **options))
            if microphone:
                context.add_init_script(microphone)
            page = context.new_page()
            page.on("pageerror", faults.append)
            page.on(
                "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
            )
            page.on("request", lambda request: home in request.url or faults.append(request.url))
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(home + place)
            return Tab(page, tmp_path)

        yield opened
    assert faults == []


@pytest.fixture
def tab(open_tab, network):
    return open_tab(network.home)
