"""cuvet finds host-side CUDA bugs in unmodified programs. This package holds its command and its pytest plug-in.

PYTEST_DONT_REWRITE
"""

import os

# The wheel puts cuvet's whole installed tree into this folder.
PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "cuvet")
