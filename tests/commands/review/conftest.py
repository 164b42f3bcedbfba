import os
import shutil
from contextlib import ExitStack

import pytest

from sonoforge import api
from tests.commands.review.serving import aside, chromium, served, unhurried_tab
from tests.images.projects import chest_copy, fetal_copy
from tests.projects import configure


@pytest.fixture
def copy(copy):
    configure(copy, guards={"max_loss": 1})
    return copy


@pytest.fixture
def fetal(tmp_path_factory, tmp_path):
    return aside(fetal_copy, tmp_path_factory, tmp_path / "fetal")


@pytest.fixture
def chest(tmp_path_factory, tmp_path):
    return aside(chest_copy, tmp_path_factory, tmp_path / "chest")


@pytest.fixture
def app(copy):
    with served(copy) as client:
        yield client


@pytest.fixture
def find(copy):
    """The newest row of the candidate with this answer."""

    def row(answer, form="mcq"):
        where = f"format = '{form}' AND answer = '{answer}'"
        return api.sql(copy, f"FROM candidates WHERE {where} ORDER BY release NULLS LAST")[-1]

    return row


@pytest.fixture(scope="module")
def browser():
    """For one module only: while it runs, no flow can start in the tests' thread. See `aside`."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program and os.environ.get("SONOFORGE_TEST_BROWSER") != "required":
        pytest.skip("install Chromium")
    with chromium(program or "chromium") as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Gives a new person's tab on a project's app. An error in its console fails the test."""
    apps, faults = {}, []

    def note(message):
        # A page that refuses a form has the status 400, which Chromium logs.
        if message.type == "error" and "status of 400" not in message.text:
            faults.append(message.text)

    with ExitStack() as stack:

        def tab_on(root, **options):
            if root not in apps:
                apps[root] = stack.enter_context(served(root))
            context = stack.enter_context(browser.new_context(base_url=str(apps[root].base_url), **options))
            tab = unhurried_tab(context)
            tab.on("pageerror", lambda error: faults.append(error))
            tab.on("console", note)
            return tab

        yield tab_on
    assert faults == []


@pytest.fixture
def page(visit, copy):
    return visit(copy)
