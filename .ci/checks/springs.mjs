// Usage: node springs.mjs GAMBOL AVATAR.vrm
// three-vrm plays an avatar's first clip with its spring bones, and `gambol pose` must put each of those in the same
// place. Run it from beside node_modules.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { VRMLoaderPlugin } from "@pixiv/three-vrm";
import { AnimationMixer, Texture, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

// Metres, and steps a second.
const LIMIT = 0.003;
const RATE = 60;

const [gambol, file] = process.argv.slice(2);
const loader = new GLTFLoader();
// Node cannot decode pictures.
loader.register(() => ({ name: "blank_textures", loadTexture: async () => new Texture() }));
loader.register((parser) => new VRMLoaderPlugin(parser));
const gltf = await loader.parseAsync(new Uint8Array(readFileSync(file)).buffer, "");
const springs = gltf.userData.vrm.springBoneManager;
const mixer = new AnimationMixer(gltf.scene);
mixer.clipAction(gltf.animations[0]).play();

function step(time) {
  mixer.setTime(time);
  gltf.scene.updateMatrixWorld(true);
  springs.update(1 / RATE);
  gltf.scene.updateMatrixWorld(true);
}

// gambol lets the springs settle in the first pose for a second.
mixer.setTime(0);
gltf.scene.updateMatrixWorld(true);
springs.reset();
for (let count = 0; count < RATE; count++) step(0);

let worst = 0;
let swing = 0;
for (let tick = 1; tick < RATE * Math.min(gltf.animations[0].duration, 2); tick++) {
  step(tick / RATE);
  if (tick % 20) continue;
  const pose = JSON.parse(execFileSync(gambol, ["pose", file, "--time", String(tick / RATE), "--json"], { stdio: "pipe" }));
  for (const { bone } of springs.joints) {
    const { name } = gltf.parser.json.nodes[gltf.parser.associations.get(bone).nodes];
    const ours = new Vector3(...pose.nodes.find((node) => node.name === name).position);
    worst = Math.max(worst, ours.distanceTo(bone.getWorldPosition(new Vector3())));
    swing = Math.max(swing, 2 * Math.acos(Math.min(1, Math.abs(bone.quaternion.w))));
  }
}
console.log(`${springs.joints.size} spring bones turn up to ${swing.toFixed(2)} rad, and are within ${(1000 * worst).toFixed(2)} mm of three-vrm's`);
process.exitCode = worst <= LIMIT && swing > 0.1 ? 0 : 1;
