#!/bin/bash
# Sound, as ffmpeg decodes it from every kind of video, and as gambol reads what ffmpeg saves.
set -euo pipefail
"$PYTHON" .ci/checks/sound.py "$GAMBOL" examples/siren.kdl
