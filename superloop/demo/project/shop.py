"""Prices for a small shop, in cents."""


def subtotal(items: list[tuple[int, int]]) -> int:
    return sum(price for price, quantity in items)


def discounted(cents: int, percent: int) -> int:
    return cents - percent
