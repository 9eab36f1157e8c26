#!/bin/bash
# Bakes every example, sample and real model, and fails if the Khronos validator finds an error.
set -euo pipefail
baked=$(mktemp -d)
trap 'rm -rf "$baked"' EXIT
shopt -s globstar nullglob
inputs=(examples/*.{kdl,txt})
for folder in tests/samples ${CORPUS:+"$CORPUS"}; do
    inputs+=("$folder"/**/*.{glb,gltf,fbx,bvh,obj})
done
for input in "${inputs[@]}"; do
    # A crowd of ten thousand rigs bakes to more than the validator can hold, so it is thinned.
    smaller=()
    if grep -qE '^let count=[0-9]{5}' "$input"; then smaller=(--set count=200); fi
    "$GAMBOL" bake "$input" "${smaller[@]}" -o "$baked/$(basename "$input").glb" 2>"$baked/log" || { cat "$baked/log" >&2; exit 1; }
done
node "$(dirname "$0")/validate.cjs" "$baked"/*.glb
