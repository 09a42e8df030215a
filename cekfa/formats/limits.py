"""How much the readers accept. The limit on a phrase is `core.phrases.MAX_PHRASE_LENGTH`."""

MAX_LINE_LENGTH = 2_000_000  # characters
MAX_JSON_LENGTH = 100_000_000  # characters in a JSON document, which unlike JSON Lines is read whole
MAX_JSON_DEPTH = 100

SAMPLE_SIZE = 300  # the lines from which a file's format and columns are recognised
