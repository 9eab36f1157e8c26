#!/bin/bash
# Poses of every corpus file, read directly and through a bake, against answers from other programs.
set -euo pipefail
"$PYTHON" "$GAMBOL_SHARED/checks/poses.py" "$GAMBOL" "$GAMBOL_SHARED/corpus"
"$PYTHON" "$GAMBOL_SHARED/checks/poses.py" "$GAMBOL" "$GAMBOL_SHARED/corpus" --baked
