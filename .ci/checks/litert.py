"""Usage: litert.py WHEEL FOLDER. Writes BlazePose's two networks, each with an input and LiteRT's outputs."""

import sys
import zipfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

NETWORKS = ["pose_detection/pose_detection", "pose_landmark/pose_landmark_full"]
#: The size of the person's outline, which a capture never computes.
MASK = 256 * 256


def main(wheel: str, folder: str) -> None:
    Path(folder).mkdir(exist_ok=True)
    for name in NETWORKS:
        path = Path(folder, Path(name).name).with_suffix(".tflite")
        path.write_bytes(zipfile.ZipFile(wheel).read(f"mediapipe/modules/{name}.tflite"))
        network = Interpreter(model_path=str(path))
        network.allocate_tensors()
        [given] = network.get_input_details()
        # Blocks of colour under a little noise have edges at every scale, as a picture does.
        random = np.random.default_rng(0)
        _, height, width, _ = given["shape"]
        blocks = random.uniform(0, 0.9, (height // 16, width // 16, 3)).repeat(16, axis=0).repeat(16, axis=1)
        picture = (blocks + random.uniform(0, 0.1, given["shape"])).astype(np.float32)
        network.set_tensor(given["index"], picture)
        network.invoke()
        picture.tofile(path.with_suffix(".input"))
        outputs = [network.get_tensor(output["index"]).ravel() for output in network.get_output_details()]
        np.concatenate([output for output in outputs if output.size != MASK]).tofile(path.with_suffix(".output"))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
