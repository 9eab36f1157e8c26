#!/bin/bash
# An independent count of cloth edges through cloth triangles, in exact bakes of two examples.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

counts() {
    "$GAMBOL" bake "examples/$1.kdl" --exact -o "$folder/$1.glb" >&2
    "$PYTHON" .ci/checks/crossings.py "$folder/$1.glb" "${@:2}"
}

drape=$(counts cloth-drape $(LC_ALL=C seq 0 0.2 5))
echo "cloth-drape: $drape"
[[ $drape =~ ^0(\ 0){25}$ ]]

read -r first last <<<"$(counts cloth-untangle 0 4)"
echo "cloth-untangle: $first at the start, $last at the end"
((first >= 20 && last == 0))
