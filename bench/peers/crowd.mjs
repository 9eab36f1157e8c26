// The crowd of crates/gambol-motion/benches/crowd.rs in three.js, which is found through NODE_PATH.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const entry = createRequire(import.meta.url).resolve("three").replace(/three\.cjs$/, "three.module.js");
const THREE = await import(pathToFileURL(entry));
const [CHARACTERS, JOINTS] = [1000, 60];
const AXES = [new THREE.Vector3(1, 0, 0), new THREE.Vector3(0, 1, 0), new THREE.Vector3(0, 0, 1)];

function clip(which) {
  const times = Array.from({ length: 31 }, (_, key) => key / 30);
  const tracks = Array.from({ length: JOINTS }, (_, joint) => {
    const waves = times.map((time) => Math.sin(2 * Math.PI * time + joint + which));
    const turn = (wave) => new THREE.Quaternion().setFromAxisAngle(AXES[joint % 3], 0.4 * wave).toArray();
    return [
      new THREE.VectorKeyframeTrack(`j${joint}.position`, times, waves.flatMap((wave) => [0.01 * wave, 0.1, 0])),
      new THREE.QuaternionKeyframeTrack(`j${joint}.quaternion`, times, waves.flatMap(turn)),
    ];
  });
  return new THREE.AnimationClip(`clip${which}`, 1, tracks.flat());
}

const clips = [clip(0), clip(1)];
const crowd = Array.from({ length: CHARACTERS }, (_, character) => {
  const bones = Array.from({ length: JOINTS }, (_, joint) => Object.assign(new THREE.Bone(), { name: `j${joint}` }));
  bones.slice(1).forEach((bone, before) => bones[(before + 1) % 10 ? before : 0].add(bone));
  const mixer = new THREE.AnimationMixer(bones[0]);
  for (const each of clips) mixer.clipAction(each).setEffectiveWeight(0.5).play().time = character / CHARACTERS;
  return { bones, mixer };
});

const times = Array.from({ length: 50 }, (_, frame) => {
  const start = performance.now();
  for (const { bones, mixer } of crowd) {
    mixer.update((frame ? 1 : 0.5) / 60);
    bones[0].updateMatrixWorld(true);
  }
  return performance.now() - start;
});
const tip = new THREE.Vector3().setFromMatrixPosition(crowd[0].bones.at(-1).matrixWorld).toArray();
console.log(JSON.stringify({ ns: (Math.min(...times) * 1e6) / (CHARACTERS * JOINTS), tip }));
