#!/bin/bash
# Every kind of video, decoded by ffmpeg and compared with the PNG frames.
set -euo pipefail
for model in tests/samples/hero.glb ${CORPUS:+"$CORPUS/gltf/Fox.glb"}; do
    "$PYTHON" .ci/checks/video.py "$GAMBOL" "$model"
done
