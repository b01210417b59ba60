"""Our only import of ONNX Runtime, whose telemetry this package turns off before it loads."""

from types import ModuleType

import onnxruntime

# If the user's program loaded it first, this is all that can be done: it stops most later events.
onnxruntime.disable_telemetry_events()


def open_session(graph: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    """Return a network on a set number of CPU threads, so that every process gets the same bits."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.enable_mem_pattern = False  # It would hold a large frame's buffers twice.
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Between runs.
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def quantiser() -> ModuleType:
    """Return `onnxruntime.quantization`, which needs onnx and so is only for training."""
    from onnxruntime import quantization

    return quantization
