// Usage: node vertex_error.mjs EXACT.glb OTHER.glb...
// Prints, for each other file, the furthest that any vertex gets from its place in the first, over all the clips.
// Packers reorder and merge vertices, so each vertex is paired with the nearest of the first file's in two poses.
import { readFileSync } from "node:fs";
import { AnimationMixer, LoopOnce, Texture, Vector3 } from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const SAMPLES_A_CLIP = 60;

async function load(file) {
  const loader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder);
  // Node cannot decode pictures.
  loader.register(() => ({ name: "blank_textures", loadTexture: async () => new Texture() }));
  return loader.parseAsync(new Uint8Array(readFileSync(file)).buffer, "");
}

function vertices(model, clip, time) {
  const mixer = new AnimationMixer(model.scene);
  const action = mixer.clipAction(model.animations[clip]).setLoop(LoopOnce);
  action.clampWhenFinished = true;
  action.play();
  mixer.setTime(time);
  model.scene.updateMatrixWorld(true);
  const points = [];
  model.scene.traverse((mesh) => {
    for (let index = 0; mesh.isMesh && index < mesh.geometry.attributes.position.count; index++) {
      points.push(mesh.getVertexPosition(index, new Vector3()).applyMatrix4(mesh.matrixWorld));
    }
  });
  mixer.stopAllAction();
  return points;
}

const [exact, ...others] = await Promise.all(process.argv.slice(2).map(load));
const errors = others.map((other) => {
  const [ours, theirs] = [exact, other].map((model) => [vertices(model, 0, 0), vertices(model, 1, 0.5)]);
  const twins = theirs[0].map((_, vertex) => {
    let twin = 0;
    let least = Infinity;
    for (let own = 0; own < ours[0].length; own++) {
      const gap = ours[0][own].distanceToSquared(theirs[0][vertex]) + ours[1][own].distanceToSquared(theirs[1][vertex]);
      if (gap < least) [twin, least] = [own, gap];
    }
    return twin;
  });
  let worst = 0;
  exact.animations.forEach(({ duration }, clip) => {
    for (let sample = 0; sample < SAMPLES_A_CLIP; sample++) {
      const [expected, found] = [exact, other].map((model) => vertices(model, clip, (duration * sample) / SAMPLES_A_CLIP));
      found.forEach((point, vertex) => (worst = Math.max(worst, point.distanceTo(expected[twins[vertex]]))));
    }
  });
  return worst;
});
console.log(JSON.stringify(errors));
