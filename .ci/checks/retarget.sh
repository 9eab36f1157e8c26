#!/bin/bash
# Every BVH on a glTF character and on an FBX one, among the samples and the real files, measured by other programs.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
result=$scratch/result.glb
status=0

bake() {
    "$GAMBOL" bake "$@" -o "$result" >"$scratch/log" 2>&1 || {
        cat "$scratch/log"
        exit 1
    }
    printf '%s on %s: ' "${2##*/}" "${1##*/}"
}

# Directions are the performer's only where no contact is at stake, so they are measured with planted feet alone.
directions() {
    bake "$1" "$2" --contacts feet
    "$PYTHON" .ci/checks/retarget.py "$result" "$2" || status=1
}

contacts() {
    bake "$1" "$2"
    "$PYTHON" .ci/checks/skin_contacts.py "$result" || status=1
}

for character in tests/samples/{hero.glb,ogre.fbx} examples/people/stout.glb; do
    for motion in tests/samples/{walk,dance}.bvh; do
        directions "$character" "$motion"
        contacts "$character" "$motion"
    done
    contacts "$character" examples/people/applause.bvh
done
for character in ${CORPUS:+"$CORPUS"/gltf/Knight.glb "$CORPUS"/fbx/maya_kenney_character_7700_binary.fbx}; do
    for motion in "$CORPUS"/bvh/*.bvh; do
        directions "$character" "$motion"
        contacts "$character" "$motion"
    done
done
exit $status
