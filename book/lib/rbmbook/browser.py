"""Open pages of the built book in Chromium, offline, and find rendering errors."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, ViewportSize, sync_playwright

DESKTOP_VIEWPORT = ViewportSize(width=1280, height=900)
PHONE_VIEWPORT = ViewportSize(width=375, height=740)
SCREENSHOT_HEIGHT = 1800
CHROMIUM_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]

FIND_PAGE_ERRORS_SCRIPT = r"""() => {
    const selectAll = selector => [...document.querySelectorAll(selector)];
    const prose = document.querySelector("article").cloneNode(true);
    prose.querySelectorAll("pre, code, mjx-container, script, style").forEach(node => node.remove());
    const markup = /\$\$|\$[^$\s][^$\n]*\$|\\[a-z]{3,}|\{(glue|ref|doc|cite|eq)\b.{0,30}/g;
    const root = document.documentElement;
    return [
        ...selectAll("mjx-merror, [mathcolor=red]").map(node => "bad formula: " + node.textContent),
        ...selectAll("article .math").filter(node => !node.querySelector("mjx-container"))
            .map(node => "formula not typeset: " + node.textContent),
        ...(prose.textContent.match(markup) || []).map(text => "raw markup: " + text),
        ...selectAll("img").filter(image => !image.naturalWidth).map(image => "broken image: " + image.alt),
        ...selectAll("article img").filter(image => !image.alt || image.alt.includes("_images/"))
            .map(image => "image without alt text: " + image.src.slice(0, 80)),
        ...(root.scrollWidth > root.clientWidth ? ["the page overflows horizontally"] : []),
    ];
}"""
FIND_WIDE_FORMULAS_SCRIPT = """() => [
    ...document.querySelectorAll("article div.math mjx-container > mjx-math")
]
    .filter(node => node.offsetWidth > node.parentNode.clientWidth + 2)
    .map(node => node.parentNode.textContent.slice(0, 60))"""


def find_chromium() -> str | None:
    """Return the path of the browser that the variable `CHROMIUM` names, or of a Chromium on PATH."""
    for name in [os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]:
        if path := shutil.which(name):
            return path
    return None


@contextmanager
def launch_browser() -> Iterator[Browser]:
    """Run a headless Chromium."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_ARGUMENTS)


class BrowserTab:
    """An offline tab, in which every network request fails and is recorded."""

    def __init__(self, browser: Browser, viewport: ViewportSize, dark: bool = False) -> None:
        self.page = browser.new_page(
            viewport=viewport, color_scheme="dark" if dark else "light", offline=True
        )
        self._failed_urls: list[str] = []
        self.page.on("requestfailed", lambda request: self._failed_urls.append(request.url))

    def find_page_errors(self, path: Path) -> list[str]:
        """Open the HTML file `path`, and return its rendering errors and failed requests."""
        self._failed_urls.clear()
        self.page.goto(path.as_uri())
        self.page.evaluate("async () => { await window.MathJax?.startup?.promise }")
        rendering_errors = self.page.evaluate(FIND_PAGE_ERRORS_SCRIPT)
        return rendering_errors + [f"failed request: {url}" for url in self._failed_urls]

    def find_wide_formulas(self) -> list[str]:
        """Return the display formulas of the open page that are wider than their container."""
        return self.page.evaluate(FIND_WIDE_FORMULAS_SCRIPT)

    def save_screenshots(self, output_directory: Path) -> list[Path]:
        """Save the open page from top to bottom as `1.png`, `2.png` and so on, and return their paths."""
        page_height = self.page.evaluate("document.body.scrollHeight")
        page_width = self.page.evaluate("window.innerWidth")
        paths = []
        for number, top in enumerate(range(0, page_height, SCREENSHOT_HEIGHT), start=1):
            path = output_directory / f"{number}.png"
            self.page.screenshot(
                path=path,
                full_page=True,
                clip={"x": 0, "y": top, "width": page_width, "height": SCREENSHOT_HEIGHT},
                animations="disabled",
            )
            paths.append(path)
        return paths
