"""Fits evidence into the room that it has, and says what was left out."""

from collections.abc import Sequence

SMALLEST_PIECE = 200  # characters: less than this says nothing


def shorten(text: str, room: int) -> str:
    """Keeps both ends, since conclusions come last."""
    if len(text) <= room:
        return text
    half = room // 2
    return f"{text[:half]}[… {len(text) - 2 * half:,} characters cut …]{text[len(text) - half :]}"


def fair_share(sizes: Sequence[int], room: int) -> int:
    """The greatest length to which the longest pieces can be cut so that all fit."""
    for place, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - place)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def fit(pieces: Sequence[str], room: int) -> tuple[list[str], bool]:
    """The pieces, and whether any was cut. One huge piece cannot crowd out the small ones."""
    share = max(fair_share([len(piece) for piece in pieces], room), SMALLEST_PIECE)
    kept = [shorten(piece, share) for piece in pieces]
    if share == SMALLEST_PIECE and sum(map(len, kept)) > room and len(kept) > (most := room // share):
        half = most // 2
        kept[half : len(kept) - half] = [f"[… {len(kept) - 2 * half:,} entries cut …]"]
    return kept, kept != list(pieces)
