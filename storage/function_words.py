"""The English words, and the marks, that say nothing of what a text is about."""

import re

_LISTED = """
a about am an and any are as at be been being but by can could did do does for from had has have he her his how i if in
into is it its many me much my of on or our s she should so such than that the their them then there these they this
those to was we were what when where which who whom whose why will with would you your
"""
FUNCTION_WORDS = frozenset(_LISTED.split())
# In capitals they may be names: IT, WHO, Plan A.
_SPELLINGS = FUNCTION_WORDS | {word.capitalize() for word in FUNCTION_WORDS if len(word) > 1}
_WORD_OR_MARK = re.compile(r"""[^\W_](?:[^\W_]|[\u0300-\u036f])*+|[-_,;:()\[\]{}<>"'`*#|/\\=~^‘’“”–—•…]|\.(?=\S)""")


def condensed(text: str) -> str:
    """The text without them. "No" and "not" stay, and so does a full stop before a space."""
    return _WORD_OR_MARK.sub(lambda found: found[0] if _tells(found[0]) else " ", text)


def _tells(piece: str) -> bool:
    return piece[0].isalnum() and piece not in _SPELLINGS
