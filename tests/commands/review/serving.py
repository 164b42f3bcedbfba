"""The review app on loopback, and a browser that talks to nothing else. The benchmarks use these too."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import uvicorn
from playwright.sync_api import sync_playwright

from sonoforge.web.app_state import AppState
from sonoforge.web.server import listen, make_app

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Playwright waits with a click until the element takes it.
_NO_CLICKS_UNTIL_READY = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("body { pointer-events: none }");
    document.adoptedStyleSheets = [sheet];
    addEventListener("DOMContentLoaded", () => (document.adoptedStyleSheets = []));
}"""


@contextmanager
def served(root, token=None):
    """Gives a client that sends what the app's own pages would."""
    with listen("127.0.0.1", 0) as listener, TemporaryDirectory() as scratch:
        app_state = AppState(root, Path(scratch))
        app_state.warm_up()
        server = uvicorn.Server(
            uvicorn.Config(make_app(app_state, token), lifespan="off", log_level="warning")
        )
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            with httpx.Client(base_url=address, headers={"Origin": address}, timeout=60) as client:
                yield client
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@contextmanager
def chromium(program):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


def unhurried_tab(context):
    """Like a person, it uses no page before its scripts have run. Playwright is quick enough to."""
    context.add_init_script(_NO_CLICKS_UNTIL_READY)
    tab = context.new_page()
    press = tab.keyboard.press

    def press_when_ready(key):
        tab.wait_for_load_state("domcontentloaded")
        press(key)

    tab.keyboard.press = press_when_ready
    return tab


def aside(work, *arguments, **options):
    """Runs a build, or anything else that starts a flow, while Playwright holds this thread's event loop."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments, **options).result()
