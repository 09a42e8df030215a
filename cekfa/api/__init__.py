"""The library: the one place where files, the store and the models meet."""
