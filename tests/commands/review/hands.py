"""What a person does in the browser, a step at a time."""

from playwright.sync_api import expect

ZOOM, PRESS = "Zoom in to inspect a small detail", "Press down to flatten the vessel"


def press(page, key):
    """Presses a key that leads to another page, long enough after the last press to be no double one."""
    pause(page)
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name, role="button"):
    pause(page)
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def pause(page):
    """Forgets the last press, as half a second does."""
    page.evaluate("sessionStorage.removeItem('sonoforge-press')")


def open_as(page, name, address):
    page.goto(address)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Escape")


def reject(page, reason):
    page.keyboard.press("r")
    page.keyboard.type(reason)
    press(page, "Enter")


def address_of(row):
    return f"/questions/{row['question_id']}"


def says(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)
