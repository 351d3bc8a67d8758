"""Plays the agent of the `review` demo. As the reviewer, it scores the files as they really are."""

import json
import os
import sys
from pathlib import Path

SHOP = Path("shop.py")
REFUSAL = 'raise ValueError("percent must be from 0 to 100")'


def execute(prompt: str) -> str:
    source = SHOP.read_text()
    if "What must change" not in prompt:
        source = source.replace("sum(price for", "sum(price * quantity for")
        SHOP.write_text(source.replace("cents - percent", "cents * (100 - percent) // 100"))
        return "Mended both totals. The tests pass."
    guard = f"    if not 0 <= percent <= 100:\n        {REFUSAL}\n"
    SHOP.write_text(source.replace("    return cents *", f"{guard}    return cents *"))
    return "Mended both totals, and discounted() now refuses a percentage outside 0 to 100."


def review() -> str:
    issues = [] if REFUSAL in SHOP.read_text() else ["discounted(100, 150) is negative; it must be refused."]
    return json.dumps({"score": 6 if issues else 9, "issues": issues, "suggestions": []})


if __name__ == "__main__":
    print(review() if os.environ["SUPERLOOP_ROLE"] == "reviewer" else execute(sys.stdin.read()))
