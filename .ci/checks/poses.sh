#!/bin/bash
# Poses of every sample and real file, read directly and through a bake, against answers from other programs.
set -euo pipefail
for folder in tests/samples ${CORPUS:+"$CORPUS"}; do
    "$PYTHON" .ci/checks/poses.py "$GAMBOL" "$folder"
    "$PYTHON" .ci/checks/poses.py "$GAMBOL" "$folder" --baked
done
