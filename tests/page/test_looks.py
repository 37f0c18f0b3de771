"""Every screen is legible in both colour schemes, and fits a narrow phone."""

from playwright.sync_api import expect

from tests.meeting.support import Meeting
from tests.server.support import talk

_FAINT_TEXTS = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (layers) => {
        for (canvas.fillStyle of layers) canvas.fillRect(0, 0, 1, 1);
        const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
        const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => linear(v / 255));
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const under = (one) => (one ? [...under(one.parentElement), getComputedStyle(one).backgroundColor] : []);
    return [...document.body.querySelectorAll(":not(:disabled, option)")]
        .filter((one) => one.checkVisibility() && [...one.childNodes].some((node) => node.data?.trim()))
        .map((one) => [one.textContent, luminance([getComputedStyle(one).color]) / luminance(under(one))])
        .filter(([, ratio]) => Math.max(ratio, 1 / ratio) < 4.5);
}"""


def test_contrast_and_width(open_tab, network):
    tab = open_tab(network.home, viewport={"width": 320, "height": 640})

    def check():
        for scheme in ("light", "dark"):
            tab.page.evaluate("(scheme) => { document.documentElement.style.colorScheme = scheme; }", scheme)
            assert tab.page.evaluate(_FAINT_TEXTS) == []
        assert tab.page.evaluate("() => document.documentElement.scrollWidth") <= 320

    network.recognizer.store.rename("ana", "W" * 200)
    tab.label(Meeting("ana:turn1", "stranger:turn3").samples)
    tab.press("New meeting")
    check()
    tab.press("Keep it")
    tab.go("People")
    expect(tab.page.locator(".row")).to_have_count(2)
    check()
    tab.page.locator(".row").first.click()
    expect(tab.button("Rename")).to_be_visible()
    check()
    with network.call(talk("bo"), claim="W" * 200):
        tab.go("Calls")
        expect(tab.page.locator(".badge")).to_contain_text("Rejected")
        check()
        tab.page.locator(".row").click()
        expect(tab.headline).to_have_text("Rejected")
        check()
