// Usage: node three_vrm.mjs BAKED.vrm MOTION.vrma
// three-vrm loads a baked avatar, whose first clip is a motion. It then plays a .vrma that was baked from that clip on
// the same avatar, and each bone must go where the clip puts it. Run it from beside node_modules.
import { readFileSync } from "node:fs";
import { VRMLoaderPlugin } from "@pixiv/three-vrm";
import { VRMAnimationLoaderPlugin, createVRMAnimationClip } from "@pixiv/three-vrm-animation";
import { AnimationMixer, Texture, Vector3 } from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

// Metres.
const LIMIT = 0.003;

async function load(file) {
  const loader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder);
  // Node cannot decode pictures.
  loader.register(() => ({ name: "blank_textures", loadTexture: async () => new Texture() }));
  loader.register((parser) => new VRMLoaderPlugin(parser));
  loader.register((parser) => new VRMAnimationLoaderPlugin(parser));
  return loader.parseAsync(new Uint8Array(readFileSync(file)).buffer, "");
}

function places(vrm, clip, time, isNormalised) {
  const mixer = new AnimationMixer(vrm.scene);
  mixer.clipAction(clip).play();
  mixer.setTime(time);
  if (isNormalised) vrm.humanoid.update();
  return Object.values(vrm.humanoid.rawHumanBones).map(({ node }) => node.getWorldPosition(new Vector3()));
}

const [avatarFile, motionFile] = process.argv.slice(2);
const [baked, puppet, motion] = await Promise.all([load(avatarFile), load(avatarFile), load(motionFile)]);
if (!baked.userData.vrm?.meta) throw new Error(`${avatarFile} is no avatar`);
const carried = createVRMAnimationClip(motion.userData.vrmAnimations[0], puppet.userData.vrm);
let worst = 0;
let travel = 0;
const start = places(baked.userData.vrm, baked.animations[0], 0, false);
for (const time of [0.1, 0.45, 0.8].map((share) => share * carried.duration)) {
  const expected = places(baked.userData.vrm, baked.animations[0], time, false);
  const found = places(puppet.userData.vrm, carried, time, true);
  worst = Math.max(worst, ...found.map((place, bone) => place.distanceTo(expected[bone])));
  travel = Math.max(travel, ...expected.map((place, bone) => place.distanceTo(start[bone])));
}
console.log(`VRM ${baked.userData.vrm.meta.metaVersion}: bones move ${travel.toFixed(2)} m, and the .vrma is within ${(1000 * worst).toFixed(2)} mm`);
process.exitCode = worst <= LIMIT && travel > 10 * LIMIT ? 0 : 1;
