import unittest

from shop import discounted, subtotal  # type: ignore[import-not-found]


class Prices(unittest.TestCase):
    def test_subtotal_counts_quantities(self) -> None:
        assert subtotal([(250, 2), (100, 3)]) == 800

    def test_discount_is_a_percentage(self) -> None:
        assert discounted(800, 25) == 600
