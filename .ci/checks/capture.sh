#!/bin/bash
# Capture: the networks against LiteRT, the video reader against ffmpeg, and the command on films of a known motion.
set -euo pipefail
model=$TARGET/ci-tools/pose-model
# As the error of `gambol capture` says to.
"$PYTHON" -m pip download mediapipe==0.10.21 --no-deps --python-version 3.11 --platform manylinux_2_28_x86_64 \
    --quiet --disable-pip-version-check --dest "$model"
"$PYTHON" .ci/checks/litert.py "$model"/*.whl "$model/answers"
LITERT_ANSWERS=$model/answers cargo test --quiet --workspace --tests -- --ignored peer_
"$PYTHON" .ci/checks/capture.py "$GAMBOL" "$model"/*.whl
