"""Writes a number in Roman numerals. Rules stand in for a model that is slow enough to be worth sharding."""

NUMERALS = {100: "C", 90: "XC", 50: "L", 40: "XL", 10: "X", 9: "IX", 5: "V", 4: "IV", 1: "I"}


def run(prompt):
    left, written = int(prompt), ""
    for value, letters in NUMERALS.items():
        times, left = divmod(left, value)
        written += letters * times
    return written
