"""Reads JUnit XML, as pytest, Maven, Gradle and most other tools write it."""

import re
from xml.etree import ElementTree

from superloop.model.suite import State, Suite


def read(xml: bytes) -> Suite | None:
    """Returns a report's tests, or None if it is not well formed, as when its writer was killed."""
    try:
        root = ElementTree.fromstring(xml.strip())
    except (ElementTree.ParseError, ValueError, LookupError):  # the last two are for an unknown encoding
        return None
    tests = [(_id(case), _state(case)) for case in root.iter("testcase")]
    suite = Suite.of((name, state) for name, state in tests if name)
    # pytest writes a case with no name for a test during which it was told to exit.
    if unfinished := len(tests) - len(suite.named):
        return suite.model_copy(update={"unnamed": {State.FAILED: unfinished}})
    return suite


def _id(case: ElementTree.Element) -> str:
    file, group, name = (case.get(key, "") for key in ("file", "classname", "name"))
    module = file.removesuffix(".py").replace("/", ".")
    parts = [group, name]
    if file.endswith(".py") and not group:  # the file itself did not load, or was skipped
        parts = [file]
    elif file.endswith(".py"):  # this gives pytest's own id
        if not f"{group}.".startswith(f"{module}."):  # the test is inherited, and `file` is its base class's
            module = re.split(r"\.(?=[A-Z])", group)[0]
            file = f"{module.replace('.', '/')}.py"
        parts = [file, *group.removeprefix(module).split("."), name]
    return "::".join(filter(None, parts))


def _state(case: ElementTree.Element) -> State:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return State.FAILED
    return State.SKIPPED if "skipped" in tags else State.PASSED
