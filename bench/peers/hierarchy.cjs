// The tree of crates/gambol-scene/benches/hierarchy.rs in three.js, which is found through NODE_PATH.
const { Object3D, Vector3 } = require("three");

const nodes = [];
for (let index = 0; index < 1e6; index++) {
  const node = new Object3D();
  node.position.set(index % 7, 1, index % 3);
  node.rotation.y = (index % 11) / 10;
  node.scale.setScalar(0.9);
  if (index > 0) nodes[Math.floor((index - 1) / 10)].add(node);
  nodes.push(node);
}

function bestMilliseconds(work) {
  const times = Array.from({ length: 8 }, () => {
    const start = performance.now();
    work();
    return performance.now() - start;
  });
  return Math.min(...times);
}

const update = bestMilliseconds(() => nodes[0].updateMatrixWorld(true));
const last = new Vector3().setFromMatrixPosition(nodes.at(-1).matrixWorld).toArray();
const moves = 1e5;
const position = new Vector3();
const leaves = bestMilliseconds(() => {
  for (let step = 0; step < moves; step++) {
    const leaf = nodes[1e5 + ((step * 7919) % 9e5)];
    leaf.position.x += 0.1;
    leaf.getWorldPosition(position);
  }
});
console.log(JSON.stringify({ update_ms: update, leaf_us: (leaves * 1e3) / moves, last }));
