"""Converts units. Rules stand in for a model; the point is that it needs a package that evalkit does not have."""

import re

import humanize

METRES = {"km": 1000, "miles": 1609.344, "feet": 0.3048, "metres": 1}


def run(prompt):
    asked = re.search(r"([\d.]+) (\w+) in (\w+)", prompt)
    if not asked or not {asked[2], asked[3]} <= METRES.keys():
        return {"output": f"I convert between {', '.join(METRES)}.", "tool_calls": []}
    amount, source, target = float(asked[1]), asked[2], asked[3]
    converted = round(amount * METRES[source] / METRES[target])
    return {
        "output": f"About {humanize.intcomma(converted)} {target}.",
        "tool_calls": [{"name": "convert", "input": {"amount": amount, "from": source, "to": target}}],
    }
