"""The HTTP API and the review page. Only `access` can be imported without the `serve` extra."""
