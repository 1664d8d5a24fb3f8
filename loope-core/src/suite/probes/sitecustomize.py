"""Loads Loope's probe, and then the `sitecustomize` that this file stands in front of."""

import os
import sys

_folder = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _folder]
_is_wanted = "TURBO_LOOPE_TESTS" in os.environ or "LOOPE_XDIST" in os.environ
if _is_wanted and sys.hexversion >= 0x03070000:
    with open(os.path.join(_folder, "probe.py"), "rb") as _source:
        # Under a name that is no file, coverage tools leave it out of their totals.
        exec(compile(_source.read(), "<loope>", "exec"), {"__name__": "loope_probe"})

_own = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = _own
