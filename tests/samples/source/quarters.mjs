// Usage: node quarters.mjs FOLDER    from beside node_modules, with ktx2-encoder 0.6.0, which wraps Basis Universal's encoder
// Writes one picture in both of Basis Universal's codecs. Its quarters are red, green, blue, and half-clear white.
import { writeFileSync } from "node:fs";
import { encodeToKTX2 } from "ktx2-encoder";

const [width, height] = [16, 8];
const QUARTERS = [
  [255, 0, 0, 255],
  [0, 255, 0, 255],
  [0, 0, 255, 255],
  [255, 255, 255, 128],
];

const data = new Uint8Array(4 * width * height);
for (let pixel = 0; pixel < width * height; pixel++) {
  const isRight = pixel % width >= width / 2;
  const isLower = pixel >= (width * height) / 2;
  data.set(QUARTERS[2 * isLower + isRight], 4 * pixel);
}
for (const [codec, isUASTC] of Object.entries({ etc1s: false, uastc: true })) {
  const options = { isUASTC, needSupercompression: isUASTC, generateMipmap: true, qualityLevel: 255 };
  const file = await encodeToKTX2(data, { ...options, imageDecoder: async () => ({ data, width, height }) });
  writeFileSync(`${process.argv[2]}/quarters-${codec}.ktx2`, file);
}
