"""The peers' ONNX files, made as ONNX Runtime's guide to transformers advises: fused, and then quantised."""

from pathlib import Path

import onnx
from context import Bench
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_by_fusion
from peer import encoder_graph, reranker_graph

MODELS = {"encoder": encoder_graph, "reranker": reranker_graph}
PRECISIONS = ("f32", "int8")


def graph(bench: Bench, model: str, precision: str = "f32") -> Path:
    def fuse(path: Path) -> None:
        optimize_by_fusion(onnx.load_from_string(MODELS[model]())).save_model_to_file(str(path))

    def quantise(path: Path) -> None:
        # Shape inference does not know the types that fused operators give.
        options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        # With the full range, products saturate on processors without VNNI.
        quantize_dynamic(graph(bench, model), path, per_channel=True, reduce_range=True, extra_options=options)

    return bench.cached(f"{model}-{precision}.onnx", fuse if precision == "f32" else quantise)
