"""The errors that users are meant to read."""


class AskdirError(Exception):
    """Something that the user can mend. The message is one line: the thing, the cause and the way out."""


class Unreadable(AskdirError):
    """A file that cannot be indexed. The message is the reason, without the file's name.

    It starts with its kind: locked, damaged, unsupported, too large, needs OCR or empty.
    """
