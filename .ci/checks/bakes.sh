#!/bin/bash
# Holds bakes to other programs: the documents lose nothing, and three-vrm and Blender play them as gambol does.
set -euo pipefail
shopt -s globstar nullglob
here=$(dirname "$0")
samples=tests/samples
tools="$TARGET/bake-tools"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for version in 0 1; do "$PYTHON" "$here/avatar.py" $samples/hero.glb $version "$work/hero$version.vrm"; done
files=("$work"/*.vrm "$samples"/*.glb)
if [[ $CORPUS ]]; then files+=("$CORPUS"/gltf/**/*.{glb,gltf}); fi
"$PYTHON" "$here/preservation.py" "$GAMBOL" $samples/walk.bvh "$work" "${files[@]}"

npm install --silent --no-audit --no-fund --no-save --prefix "$tools" three@0.188.0 @pixiv/three-vrm@3.5.5 @pixiv/three-vrm-animation@3.5.5
# Modules are looked for beside the script that imports them.
cp "$here/three_vrm.mjs" "$here/springs.mjs" "$tools"
for version in 0 1; do node "$tools/springs.mjs" "$GAMBOL" "$work/hero$version.vrm"; done
for words in "hero0.vrm" "hero1.vrm" "hero1.vrm --compress"; do
    read -r avatar flags <<<"$words"
    "$GAMBOL" bake "$work/$avatar" $samples/walk.bvh $flags -o "$work/baked.vrm" 2>"$work/log"
    "$GAMBOL" bake "$work/baked.vrm" -o "$work/walk.vrma" 2>"$work/log"
    node "$tools/three_vrm.mjs" "$work/baked.vrm" "$work/walk.vrma"
done

# Blender's wheel is built for one version of Python. BLENDER_PYTHON names an interpreter that has it already.
if [[ -z ${BLENDER_PYTHON:-} ]]; then
    if ! command -v python3.11 >/dev/null; then
        echo "SKIPPED: the check by Blender needs python3.11"
        exit 0
    fi
    python3.11 -m venv "$tools/blender"
    "$tools/blender/bin/pip" install --quiet --disable-pip-version-check bpy==5.0.1
    BLENDER_PYTHON="$tools/blender/bin/python"
fi
"$BLENDER_PYTHON" "$here/blender_import.py" "$GAMBOL" "$work" >"$work/log" \
    "$samples/hero.glb $samples/dance.bvh" "$samples/ogre.fbx" "$samples/props.glb"
