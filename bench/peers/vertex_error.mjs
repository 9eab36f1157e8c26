// Usage: node vertex_error.mjs EXACT.glb OTHER.glb...
// Prints, for each other file, how far its vertices get from their places in the first, at every key of every clip:
// the furthest, and the root mean square.
// Packers reorder and merge vertices, so each vertex is paired with the nearest of the first file's in two poses.
import { readFileSync } from "node:fs";
import { AnimationMixer, LoopOnce, Texture, Vector3 } from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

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

/** For each vertex of the other model, the nearest of the exact one's. */
function pair(exact, other) {
  const [ours, theirs] = [exact, other].map((model) => [vertices(model, 0, 0), vertices(model, 1, 0.5)]);
  return theirs[0].map((_, vertex) => {
    let twin = 0;
    let least = Infinity;
    for (let own = 0; own < ours[0].length; own++) {
      const gap = ours[0][own].distanceToSquared(theirs[0][vertex]) + ours[1][own].distanceToSquared(theirs[1][vertex]);
      if (gap < least) [twin, least] = [own, gap];
    }
    return twin;
  });
}

const [exact, ...models] = await Promise.all(process.argv.slice(2).map(load));
const others = models.map((model) => ({ model, twins: pair(exact, model), worst: 0, squares: 0, count: 0 }));
exact.animations.forEach(({ tracks }, clip) => {
  for (const time of new Set(tracks.flatMap((track) => [...track.times]))) {
    const expected = vertices(exact, clip, time);
    for (const other of others) {
      vertices(other.model, clip, time).forEach((point, vertex) => {
        const error = point.distanceTo(expected[other.twins[vertex]]);
        other.worst = Math.max(other.worst, error);
        other.squares += error * error;
        other.count++;
      });
    }
  }
});
console.log(JSON.stringify(others.map(({ worst, squares, count }) => ({ worst, rms: Math.sqrt(squares / count) }))));
