import pytest

DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}


@pytest.fixture
def open_report(browser):
    """Opens a file, and fails the test on any console error, dialog or request for anything else."""
    contexts, faults = {}, []

    def open_(path, fragment="", *, is_phone=False):
        if is_phone not in contexts:
            contexts[is_phone] = browser.new_context(**(PHONE if is_phone else DESKTOP), offline=True)
            # Only a failing test waits this long, and a busy machine may need it.
            contexts[is_phone].set_default_timeout(120_000)
        page, uri = contexts[is_phone].new_page(), path.as_uri()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(uri) or faults.append(request.url))
        page.goto(uri + fragment)
        return page

    yield open_
    for context in contexts.values():
        context.close()
    assert faults == []
