#!/bin/bash
# A wheel, in a fresh environment outside the checkout: the package's first two lines, and the command that it brings.
set -euo pipefail
walk=$PWD/tests/samples/walk.bvh
footage=$PWD/examples/footage.kdl
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
"$PYTHON" -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$folder" .
cd "$folder"
"$PYTHON" -m venv env
env/bin/pip install --quiet --disable-pip-version-check gambol-*-abi3-*.whl
env/bin/gambol bake "$walk" --to-rig smpl22 -o walk.npy
PATH='' env/bin/python -c 'import gambol, numpy; gambol.render(numpy.load("walk.npy")[:30], "walk.mp4")'
test "$(ffprobe -v error -count_frames -show_entries stream=nb_read_frames -of csv=p=0 walk.mp4)" = 30
# capture.sh has fetched the model.
env/bin/gambol render "$footage" --frames 0..30 -o footage.mp4
XDG_CONFIG_HOME=$folder env/bin/python -c 'import gambol, sys
take = gambol.capture("footage.mp4", "take.bvh", model=sys.argv[1], height=1.765)
assert gambol.open(take).joints("smpl22", fps=30).shape == (30, 22, 3)' "$TARGET/ci-tools/pose-model"
ls env/lib/python*/site-packages/gambol/{py.typed,_native.pyi}
