"""Tells an API's refusal of the account from its refusal of one request, where the status cannot.

Vendors send both as HTTP 400, and a CLI may drop the status. A gateway can put any vendor behind any CLI,
so all the adapters share these words.
"""

import re

from superloop.model.ending import Cause

CAPPED = re.compile(
    r"usage limit|spend(ing)?[ _](limit|cap)|hard[ _]limit|out of (extra usage|credits)", re.I
)
CLOSED = re.compile(
    r"(organi[sz]ation|account) (has been|is|was) (disabled|suspended|deactivated)|disabled organi[sz]ation"
    r"|credit balance|enable billing|upgrade to Plus|location is not supported|updated our \w+ Terms",
    re.I,
)


def cause_of(api_error: str) -> Cause:
    """Returns a wait if no other request could have fared better, and otherwise a plain error."""
    if CLOSED.search(api_error):
        return Cause.UNAVAILABLE
    return Cause.USAGE_LIMIT if CAPPED.search(api_error) else Cause.ERROR
