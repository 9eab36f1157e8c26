"""Writes a tiny network with every operator that gambol runs, and what LiteRT makes of it. Needs ai-edge-litert."""

import json
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

ROOT = Path(__file__).resolve().parents[3]
MODEL = ROOT / "fuzz/seeds/tflite/operators.tflite"
SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
RELU, RELU6 = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.RELU6
TYPES = {"float32": schema.TensorType.FLOAT32, "float16": schema.TensorType.FLOAT16, "int32": schema.TensorType.INT32}
random = np.random.default_rng(0)


def table(kind: str, **fields: object) -> Any:
    made = getattr(schema, f"{kind}T")()
    vars(made).update(fields)
    return made


graph = table("SubGraph", tensors=[], operators=[])
model = table("Model", version=3, subgraphs=[graph], operatorCodes=[], buffers=[table("Buffer")])


def tensor(shape: Any, data: Any = None, kind: str = "float32") -> int:
    if data is not None:
        model.buffers.append(table("Buffer", data=np.frombuffer(np.array(data, kind).tobytes(), np.uint8)))
    buffer = 0 if data is None else len(model.buffers) - 1
    graph.tensors.append(table("Tensor", shape=list(shape), type=TYPES[kind], buffer=buffer))
    return len(graph.tensors) - 1


def apply(name: str, inputs: list[int], shape: Any, options: str = "", kind: str = "float32", **fields: object) -> int:
    code = getattr(schema.BuiltinOperator, name)
    model.operatorCodes.append(table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code, version=1))
    output = tensor(shape, kind=kind)
    operator = table("Operator", opcodeIndex=len(model.operatorCodes) - 1, inputs=inputs, outputs=[output])
    if options:
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
        operator.builtinOptions = table(options, **fields)
    graph.operators.append(operator)
    return output


def weights(*shape: int, pruned: bool = False) -> int:
    """Halves, which if pruned are stored as compressed sparse rows."""
    values = random.normal(0, 0.4, shape)
    if not pruned:
        return apply("DEQUANTIZE", [tensor(shape, values, "float16")], shape)
    kept = abs(values) > 0.3
    stored = tensor(shape, values[kept], "float16")
    rows = table(
        "DimensionMetadata",
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Uint16Vector,
        arraySegments=table("Uint16Vector", values=[0, *np.cumsum(kept.sum(axis=-1)).tolist()]),
        arrayIndicesType=schema.SparseIndexVector.Uint8Vector,
        arrayIndices=table("Uint8Vector", values=np.nonzero(kept)[-1].tolist()),
    )
    axes = [*(table("DimensionMetadata", denseSize=length) for length in shape[:-1]), rows]
    graph.tensors[stored].sparsity = table("SparsityParameters", traversalOrder=[0, 1, 2, 3], dimMetadata=axes)
    return apply("DEQUANTIZE", [apply("DENSIFY", [stored], shape, kind="float16")], shape)


def pad(source: int, zeros: list[int], shape: tuple[int, ...]) -> int:
    return apply("PAD", [source, tensor((4, 2), [0, 0, *zeros], "int32")], shape)


def main() -> None:
    picture = tensor((1, 11, 9, 3))
    first = apply(
        "CONV_2D",
        [pad(picture, [1, 1, 2, 0, 0, 0], (1, 13, 11, 3)), weights(20, 3, 3, 3), weights(20)],
        (1, 6, 5, 20),
        "Conv2DOptions",
        padding=VALID,
        strideW=2,
        strideH=2,
        fusedActivationFunction=RELU,
    )
    operands = [first, weights(84, 1, 1, 20, pruned=True), weights(84)]
    wide = apply("CONV_2D", operands, (1, 6, 5, 84), "Conv2DOptions", strideW=1, strideH=1)
    strided = {"padding": SAME, "strideW": 2, "strideH": 2}
    filtered = apply(
        "DEPTHWISE_CONV_2D",
        [wide, weights(1, 3, 5, 84), weights(84)],
        (1, 3, 3, 84),
        "DepthwiseConv2DOptions",
        depthMultiplier=1,
        fusedActivationFunction=RELU6,
        **strided,
    )
    pooled = apply("MAX_POOL_2D", [first], (1, 3, 3, 20), "Pool2DOptions", filterWidth=2, filterHeight=2, **strided)
    summed = apply("ADD", [filtered, pad(pooled, [0, 0, 0, 0, 0, 64], (1, 3, 3, 84))], (1, 3, 3, 84), "AddOptions")
    spread = apply("DEPTH_TO_SPACE", [summed], (1, 6, 6, 21), "DepthToSpaceOptions", blockSize=2)
    size = tensor((2,), [6, 7], "int32")
    resized = apply("RESIZE_BILINEAR", [pooled, size], (1, 6, 7, 20), "ResizeBilinearOptions", halfPixelCenters=True)
    rows = [
        apply("RESHAPE", [source, tensor((3,), [1, count, 12], "int32")], (1, count, 12))
        for source, count in ((spread, 63), (resized, 70))
    ]
    joined = apply("CONCATENATION", rows, (1, 133, 12), "ConcatenationOptions", axis=1)
    graph.inputs, graph.outputs = [picture], [apply("LOGISTIC", [joined], (1, 133, 12))]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    MODEL.write_bytes(builder.Output())

    peer = Interpreter(str(MODEL))
    peer.allocate_tensors()
    # A sawtooth, which a test can make for itself.
    peer.set_tensor(picture, (np.arange(11 * 9 * 3) % 17 / 17).astype(np.float32).reshape(1, 11, 9, 3))
    peer.invoke()
    answer = [round(float(value), 5) for value in peer.get_tensor(graph.outputs[0]).ravel()]
    (ROOT / "tests/samples/operators.tflite.json").write_text(json.dumps(answer, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
