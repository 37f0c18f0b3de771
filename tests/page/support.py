"""Using the page as a person would."""

import base64
import json
import re

from playwright.sync_api import expect

from streamid import Turn
from tests.meeting.support import Meeting
from tests.support import write_wav

TOKEN = "t" * 32
MARKUP = '<img src=x onerror="document.title=1"> R&D/Cy'

SPEAKING_TUBE = """
// Only what `say` is given reaches the page, and at once, so no label depends on how long a test takes.
MediaStreamAudioSourceNode.prototype.connect = () => {};
const nodes = [];
window.AudioWorkletNode = class extends AudioWorkletNode {
  constructor(...parts) { super(...parts); nodes.push(this); }
};
window.listeners = () => nodes.filter((node) => node.port.onmessage);
window.say = async (text) => {
  const bytes = Uint8Array.from(atob(text), (sign) => sign.charCodeAt(0));
  const samples = (await listeners()[0].context.decodeAudioData(bytes.buffer)).getChannelData(0);
  for (const node of listeners()) node.port.onmessage({ data: samples });
};
// Notes the samples that go to the loudspeakers.
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (...parts) {
  played.push(this.buffer.getChannelData(0).slice());
  start.apply(this, parts);
};
"""

_DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) {
        dataTransfer.items.add(new File([Uint8Array.from(atob(text), (sign) => sign.charCodeAt(0))], name));
    }
    dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));
}"""


def _encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


class Tab:
    def __init__(self, page, folder):
        self.page, self._folder = page, folder
        self.headline, self.notice = page.locator(".headline"), page.locator("#notice")
        self.warning, self.dialog = page.locator(".warning"), page.locator("dialog").last
        self.names = page.locator(".talk .name")

    def button(self, name):
        """In the topmost dialog, if there is one."""
        within = self.page.locator("dialog:last-of-type, body:not(:has(dialog))")
        return within.get_by_role("button", name=name, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).click()

    def go(self, screen):
        self.page.locator("nav").get_by_role("link", name=screen).click()

    def fill(self, label, text):
        self.dialog.get_by_label(label, exact=True).fill(text)

    def give_token(self, token):
        self.fill("Token", token)
        self.press("Connect")

    def closed(self):
        expect(self.page.locator("dialog")).to_have_count(0)

    def file(self, name, content):
        (path := self._folder / name).write_bytes(content)
        return path

    def drop(self, *paths):
        expect(self.button("Open a recording")).to_be_enabled()
        self.page.evaluate(_DROP, [(path.name, _encoded(path)) for path in paths])

    def label(self, samples, *more):
        self.drop(write_wav(self._folder / "stand up.wav", samples), *more)
        expect(self.headline).to_have_text("Finished")

    def listen(self):
        self.press("Start microphone")
        expect(self.button("Pause")).to_be_enabled()

    def say(self, *parts):
        self.sound(Meeting(*parts).samples)

    def sound(self, samples):
        self.page.wait_for_function("() => listeners().length")
        self.page.evaluate("(text) => say(text)", _encoded(write_wav(self._folder / "said.wav", samples)))

    def name(self, speaker, name, enroll=False):
        self.press(f"Name {speaker}")
        self.fill("Name", name)
        if enroll:
            self.dialog.get_by_label("Enrol this voice").check()
        self.press("Save")

    def turn(self, speaker):
        """Their longest."""
        bars = self.page.locator(f".turn[title^={json.dumps(f'{speaker}, ')}]").all()
        return max(bars, key=lambda bar: bar.bounding_box()["width"])

    def download(self, title):
        """The file's name and text."""
        with self.page.expect_download() as started:
            self.press(title)
        return started.value.suggested_filename, started.value.path().read_text(encoding="utf-8")

    def turns(self):
        records = map(json.loads, self.download("JSON lines")[1].splitlines())
        return [Turn(0, r["start"], r["end"], r["speaker"], r["enrolled"], final=True) for r in records]

    def talk(self):
        """Seconds by label, as the page shows them."""
        rows = zip(self.names.all_inner_texts(), self.page.locator(".seconds").all_inner_texts(), strict=True)
        return {name: 60 * int(time[:-3]) + int(time[-2:]) for name, time in rows}

    def await_talk(self, name, seconds):
        """Until they have spoken this long, within a minute."""
        enough = "|".join(f"0:{more:02}" for more in range(round(seconds), 60))
        expect(self.page.locator(".talk li", has_text=name).locator(".seconds")).to_have_text(
            re.compile(enough)
        )
