"""Keeps passwords out of messages."""

import re

_IN_URL = re.compile(r"(\w:/+[^\s:/]*:)\S+(?=@)")
_IN_SETTING = re.compile(r"(password=)(?:'(?:[^'\\]|\\.)*'|[^\s&]+)", re.IGNORECASE)


def hide_passwords(message: str) -> str:
    """The message, with `***` for the password of any connection string that it quotes."""
    return _IN_SETTING.sub(r"\1***", _IN_URL.sub(r"\1***", message))
