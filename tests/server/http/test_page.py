"""The meeting page in headless Chromium, with a file as its microphone."""

import asyncio
import html
import json
import shutil
from contextlib import AsyncExitStack

import pytest
from playwright.async_api import async_playwright, expect

from streamid import Recognizer, Turn
from streamid.meeting import json_lines, rttm_lines, vtt_lines
from streamid.server.app import running
from tests.meeting.support import Meeting
from tests.server.support import Address
from tests.support import recording, write_wav

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
HTML_NAME = '<img src=x onerror="document.title=1"> & <b>Cy'
DROP = """async (bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(bytes)], "dropped.opus"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""

expect.set_options(timeout=30_000)


@pytest.fixture
async def open_page(tmp_path):
    """Opens a server's page. Any script error, or any request to elsewhere, fails the test."""
    faults = []
    async with AsyncExitStack() as stack:

        async def opened(server, microphone=("ana:turn1",), allowed=True):
            sound = write_wav(tmp_path / "microphone.wav", Meeting(*microphone).samples)
            flags = [
                "--disable-gpu", "--disable-quic", "--use-fake-device-for-media-stream",
                f"--use-file-for-fake-audio-capture={sound}",
                f"--use-fake-ui-for-media-stream{'' if allowed else '=deny'}",
            ]  # fmt: skip
            playwright = await stack.enter_async_context(async_playwright())
            browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
            stack.push_async_callback(browser.close)
            page, home = await browser.new_page(), f"http://127.0.0.1:{server.port}/"
            page.on("pageerror", faults.append)
            page.on(
                "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
            )
            page.on("request", lambda request: home in request.url or faults.append(request.url))
            await page.goto(home)
            return page

        yield opened
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def names(page):
    return page.locator("#people .name")


async def downloaded(page, title):
    async with page.expect_download() as started:
        await button(page, title).click()
    download = await started.value
    return download.suggested_filename, (await download.path()).read_text(encoding="utf-8")


async def rename(page, speaker, name, enroll=False):
    await button(page, f"Name {speaker}").click()
    await page.locator("#name-dialog [name=person]").fill(name)
    if enroll:
        await page.get_by_role("checkbox").check()
    await page.keyboard.press("Enter")


async def test_only_the_pages_own_files_are_served(start_server):
    server = await start_server(token="t" * 32)
    status, page = await server.request("/")
    assert status == 200 and "meeting/main.js" in page
    assert (await server.request("/meeting/main.js"))[0] == 200
    for path in ("/meeting/../../pyproject.toml", "/meeting/%2e%2e/meeting/main.js", "/meeting/none.js"):
        assert (await server.request(path))[0] == 404


@needs_chromium
async def test_the_microphone_until_the_connection_drops(open_page, recognizer):
    async with AsyncExitStack() as serving:
        server = await serving.enter_async_context(running(recognizer, "127.0.0.1", 0))
        relay = await serving.enter_async_context(Relay(server.port))
        page = await open_page(Address(relay.port), ("bo:turn1:4", "stranger:turn3"))
        await button(page, "Start microphone").click()
        await expect(page.locator("#speaker")).to_have_text("bo")
        await expect(button(page, "Name Speaker 1")).to_be_visible()
        await rename(page, "Speaker 1", HTML_NAME)
        await expect(page.locator("#speaker")).to_have_text(HTML_NAME)
        await button(page, "Pause").click()
        await expect(page.locator("#speaker")).to_have_text("Paused")
        await button(page, "Resume").click()
        await expect(button(page, "Pause")).to_be_visible()
        relay.cut()
        await expect(page.get_by_role("alert")).to_contain_text("connection to the server dropped")
    await rename(page, "bo", "Bo B")
    await expect(names(page).first).to_have_text("Bo B")
    assert " Bo_B " in (await downloaded(page, "RTTM"))[1]
    await button(page, "Start microphone").click()
    await expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


@needs_chromium
async def test_a_recording_is_labelled_named_enrolled_merged_and_downloaded(
    open_page, server, store, tmp_path
):
    meeting = Meeting("ana:turn1", "stranger:turn3", "bo:turn1", "stranger:turn2")
    page = await open_page(server)
    await page.locator("#file").set_input_files(write_wav(tmp_path / "stand up.wav", meeting.samples))
    await expect(page.locator("#speaker")).to_have_text("Finished")
    await expect(names(page)).to_have_text(["ana", "Speaker 1", "bo"])

    await rename(page, "Speaker 1", "ana")
    await expect(page.get_by_role("alert")).to_contain_text("already in this meeting")
    await rename(page, "Speaker 1", HTML_NAME, enroll=True)
    await expect(page.get_by_role("alert")).to_contain_text(f"{HTML_NAME} is enrolled")
    with Recognizer(store) as later:
        assert later.identify(recording("stranger", "enroll")).speaker == HTML_NAME
    await button(page, "Merge bo").click()
    await page.get_by_role("combobox").select_option(label="ana")
    await button(page, "Merge").click()
    await expect(names(page)).to_have_text(["ana", HTML_NAME])
    await expect(page.locator(".names div")).to_have_text(["ana", HTML_NAME])
    assert await page.locator("main img, main b, dialog img, dialog b").count() == 0
    await page.set_viewport_size({"width": 320, "height": 640})
    assert await page.evaluate("document.documentElement.scrollWidth") == 320
    await expect(page.locator(".head")).to_be_in_viewport()

    await button(page, "New meeting").click()
    await button(page, "Keep it").click()
    _, text = await downloaded(page, "JSON lines")
    records = [json.loads(line) for line in text.splitlines()]
    turns = [Turn(0, r["start"], r["end"], r["speaker"], r["enrolled"], final=True) for r in records]
    assert meeting.labels(turns) == ["ana", HTML_NAME, "ana", HTML_NAME]
    assert records == [json.loads(line) for line in json_lines(turns)]
    for title, suffix, lines in (
        ("RTTM", "rttm", rttm_lines(turns, "stand up")),
        ("WebVTT", "vtt", vtt_lines(turns)),
    ):
        file, text = await downloaded(page, title)
        assert (file, html.unescape(text)) == (f"stand up.{suffix}", html.unescape("\n".join(lines) + "\n"))


@needs_chromium
async def test_a_denied_microphone_a_bad_file_and_a_token(open_page, start_server):
    page = await open_page(await start_server(token="t" * 32), allowed=False)
    await button(page, "Start microphone").click()
    await expect(page.get_by_role("alert")).to_contain_text("The microphone is blocked")
    await page.evaluate(DROP, list(b"not audio"))
    await expect(page.get_by_role("alert")).to_contain_text("dropped.opus is not a recording")

    await page.evaluate(DROP, list(recording("bo", "turn1").read_bytes()))
    for token, answer in (("wrong", "The server refused that token."), ("t" * 32, "Finished")):
        await page.get_by_label("Token", exact=True).fill(token)
        await button(page, "Connect").click()
        await expect(page.get_by_text(answer)).to_be_visible()
    await expect(names(page)).to_have_text(["bo"])


@needs_chromium
async def test_enrolling_from_the_microphone(open_page, server, recognizer):
    page = await open_page(server, ("stranger:enroll",))
    await button(page, "Enrol a voice").click()
    await page.locator("#enroll-dialog input").fill("Cy")
    await button(page, "Record").click()
    await button(page, "Save").click(timeout=60_000)
    await expect(page.get_by_role("alert")).to_contain_text("Cy is enrolled")
    assert "Cy" in [speaker.name for speaker in recognizer.store.speakers()]


class Relay:
    """Stands between the page and the server, as a network that can fail."""

    def __init__(self, target):
        self._target, self._writers = target, []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()

    def cut(self):
        for writer in self._writers:
            writer.transport.abort()

    async def _join(self, near_reader, near_writer):
        async def copy(reader, writer):
            self._writers.append(writer)
            while data := await reader.read(65_536):
                writer.write(data)
            writer.close()

        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
        await asyncio.gather(
            copy(near_reader, far_writer), copy(far_reader, near_writer), return_exceptions=True
        )
