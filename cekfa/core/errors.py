"""Every failure that cekfa reports. A message names the cause and the next step."""


class CekfaError(Exception):
    """The root of all cekfa's errors."""


class UsageError(CekfaError):
    """The arguments or settings make no sense, whatever the data."""


class InputError(CekfaError):
    """A file or value cannot be read."""


class NotFoundError(CekfaError):
    """A graph, phrase, ingest or model does not exist."""


class DatabaseError(CekfaError):
    """The server cannot be started, reached or used."""


class ModelError(CekfaError):
    """A model cannot be trained, downloaded or loaded."""
