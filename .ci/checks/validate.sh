#!/bin/bash
# Bakes every example and every model of the corpus, and fails if the Khronos validator finds an error.
set -euo pipefail
baked=$(mktemp -d)
trap 'rm -rf "$baked"' EXIT
shopt -s globstar nullglob
for input in examples/*.{kdl,txt} "$GAMBOL_SHARED"/corpus/**/*.{glb,gltf,fbx,bvh,obj}; do
    "$GAMBOL" bake "$input" -o "$baked/$(basename "$input").glb" 2>"$baked/log" || { cat "$baked/log" >&2; exit 1; }
done
node "$(dirname "$0")/validate.cjs" "$baked"/*.glb
