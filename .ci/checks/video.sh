#!/bin/bash
# Every kind of video, decoded by ffmpeg and compared with the PNG frames.
set -euo pipefail
"$PYTHON" "$(dirname "$0")/video.py" "$GAMBOL" "$GAMBOL_SHARED/corpus/gltf/Fox.glb"
