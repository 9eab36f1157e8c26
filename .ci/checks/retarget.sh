#!/bin/bash
# Every BVH on a glTF character and on an FBX one, among the samples and the real files, measured by other programs.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
result=$scratch/result.glb
status=0

retarget() {
    local character=$1 motion=$2
    "$GAMBOL" bake "$character" "$motion" -o "$result" >"$scratch/log" 2>&1 || {
        cat "$scratch/log"
        exit 1
    }
    printf '%s on %s: ' "${motion##*/}" "${character##*/}"
    "$PYTHON" .ci/checks/retarget.py "$result" "$motion" || status=1
}

for character in tests/samples/{hero.glb,ogre.fbx}; do
    for motion in tests/samples/{walk,dance}.bvh; do
        retarget "$character" "$motion"
        "$PYTHON" .ci/checks/skin_contacts.py "$result" || status=1
    done
done
for character in ${CORPUS:+"$CORPUS"/gltf/Knight.glb "$CORPUS"/fbx/maya_kenney_character_7700_binary.fbx}; do
    for motion in "$CORPUS"/bvh/*.bvh; do
        retarget "$character" "$motion"
    done
done
exit $status
