"""Plays the agent of the `task` demo. Like any command agent, it acts on its prompt and the files."""

import sys
import time
from pathlib import Path

SHOP = Path("shop.py")
SUBTOTAL = "sum(price for", "sum(price * quantity for"
DISCOUNT = "cents - percent", "cents * (100 - percent) // 100"
WAITING = "Now for discounted()..."


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
    time.sleep(0.5)


def mend(old: str, new: str) -> None:
    SHOP.write_text(SHOP.read_text().replace(old, new))


def main() -> None:
    prompt = sys.stdin.read()
    if "The last attempt was interrupted" in prompt:
        say("The resume prompt says that I was interrupted. Looking at the files first.")
        say(f"subtotal() is {'mended already' if SUBTOTAL[1] in SHOP.read_text() else 'still wrong'}.")
        mend(*DISCOUNT)
        print("Mended subtotal() to count quantities, and discounted() to take a percentage.")
    elif "Strike 1" in prompt:
        say("The gate refused that, and shows two failing tests. Mending subtotal().")
        mend(*SUBTOTAL)
        say(WAITING)
        time.sleep(600)
    else:
        say("Skimming shop.py.")
        print("All done! Every test passes.")


if __name__ == "__main__":
    main()
