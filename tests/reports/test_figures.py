"""Numbers as the reports write them."""

import pytest

from evalkit.reports.figures import dollars, duration, marks, percent, signed


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (percent(None), "–"),
        (percent(0.9), "90%"),
        (percent(0.99999), "99.9%"),
        (percent(0.00001), "0.1%"),
        (dollars(None), "–"),
        (dollars(0), "$0.00"),
        (dollars(0.000042), "$0.000042"),
        (dollars(0.0114), "$0.011"),
        (dollars(1234.5), "$1,234.50"),
        (signed(-0.04, 1), "0.0"),
        (signed(-0.004, 3), "−0.004"),
        (duration(59.7), "1 min 0 s"),
        (duration(7300), "2 h 1 min"),
        (marks("10E"), "✓✗!"),
        (marks("1" * 29 + "0"), "29/30 ✓"),
    ],
)
def test_a_figure_is_short_and_not_misleading(written, expected):
    assert written == expected
