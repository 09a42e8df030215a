def pairs(table):
    """Reads "a / b; c / d", where a line break serves as a semicolon."""
    return [tuple(pair.strip().split(" / ")) for pair in table.replace("\n", ";").split(";") if pair.strip()]
