"""An evaluation as one HTML page that needs no other file. Importing this checks for the `report` extra."""

from importlib.util import find_spec

from cekfa.core.errors import CekfaError

if not (find_spec("matplotlib") and find_spec("sklearn")):
    raise CekfaError(
        "A report needs matplotlib and scikit-learn. In cekfa's folder, run: pip install '.[report]'"
    )

from cekfa.formats.report.page import write_report

__all__ = ["write_report"]
