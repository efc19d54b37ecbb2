"""The built book (`make html`) in Chromium, offline, at a desktop's width and a phone's."""

from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pytest
from bs4 import BeautifulSoup

from rbmbook.browser import (
    DESKTOP_VIEWPORT,
    FIND_PAGE_ERRORS_SCRIPT,
    PHONE_VIEWPORT,
    BrowserTab,
    find_chromium,
    launch_browser,
)
from rbmbook.paths import get_book_path, get_repository_path

pytestmark = pytest.mark.book
HTML_DIRECTORY = get_repository_path("_build", "html")
PAGES = sorted(
    path.relative_to(get_repository_path()).with_suffix(".html").as_posix()
    for path in get_book_path().rglob("*")
    if path.suffix in (".ipynb", ".md") and not {"_build", ".ipynb_checkpoints"} & set(path.parts[-3:])
)


@pytest.fixture(scope="module")
def tab():
    if not find_chromium():
        pytest.skip("There is no chromium on PATH. Install it, or set CHROMIUM to a Chromium-based browser.")
    assert HTML_DIRECTORY.exists(), "run: make html"
    with launch_browser() as browser:
        yield BrowserTab(browser, DESKTOP_VIEWPORT)


@cache
def read_anchor_ids(path):
    return {tag["id"] for tag in BeautifulSoup(path.read_text("utf-8"), "html.parser").select("[id]")}


def is_link_broken(link):
    url = urlparse(link)
    path = Path(url2pathname(url.path))
    if url.scheme != "file":
        return False
    return not path.is_file() or (url.fragment and unquote(url.fragment) not in read_anchor_ids(path))


@pytest.mark.parametrize("page", PAGES)
def test_page_renders_without_errors(tab, page):
    tab.page.set_viewport_size(DESKTOP_VIEWPORT)
    assert tab.find_page_errors(HTML_DIRECTORY / page) == []
    links = tab.page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")
    assert [link for link in set(links) if is_link_broken(link)] == []

    tab.page.set_viewport_size(PHONE_VIEWPORT)
    tab.page.eval_on_selector_all("article details", "nodes => nodes.forEach(node => node.open = true)")
    assert tab.page.evaluate(FIND_PAGE_ERRORS_SCRIPT) == []
    menu = tab.page.locator(".bd-docs-nav a.reference").first
    menu.wait_for(state="hidden", timeout=5000)
    tab.page.locator("button.primary-toggle:visible").click()
    menu.click(trial=True, timeout=5000)  # waits until the link is clickable


def test_search_finds_chapter(tab):
    tab.page.goto((HTML_DIRECTORY / "search.html").as_uri() + "?q=contrastive+divergence")
    tab.page.locator("#search-results a[href*='book/foundations/']").first.wait_for(timeout=20_000)


def test_find_page_errors_detects_each_error_type(tab, tmp_path):
    mathjax = next(HTML_DIRECTORY.rglob("tex-chtml.js")).as_uri()
    (tmp_path / "bad.html").write_text(
        rf"""<script src="{mathjax}"></script><article style="width: 3000px">
        <span class="math">\(\nosuchmacro\)</span> <span class="math">x^2</span> $y$
        <img src="missing.png" alt="missing"></article>"""
    )
    assert {error.split(":")[0] for error in tab.find_page_errors(tmp_path / "bad.html")} == {
        "bad formula",
        "formula not typeset",
        "raw markup",
        "broken image",
        "failed request",
        "the page overflows horizontally",
    }
