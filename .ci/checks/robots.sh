#!/bin/bash
# Motions on the sample robot, replayed and measured in MuJoCo.
set -euo pipefail
"$PYTHON" .ci/checks/robots.py "$GAMBOL" examples/robots/tin.xml tests/samples/{walk,dance}.bvh
