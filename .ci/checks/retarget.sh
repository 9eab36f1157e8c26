#!/bin/bash
# Every BVH of the corpus on a glTF character and on an FBX one, measured by an independent program.
set -euo pipefail
corpus=$GAMBOL_SHARED/corpus
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0
for character in gltf/Knight.glb fbx/maya_kenney_character_7700_binary.fbx; do
    for motion in "$corpus"/bvh/*.bvh; do
        "$GAMBOL" bake "$corpus/$character" "$motion" -o "$scratch/result.glb" >"$scratch/log" 2>&1 || {
            cat "$scratch/log"
            exit 1
        }
        printf '%s on %s: ' "${motion##*/}" "${character##*/}"
        "$PYTHON" "$GAMBOL_SHARED/checks/retarget.py" "$scratch/result.glb" "$motion" || status=1
    done
done
exit $status
