"""Fitting a torch network, and exporting it to ONNX."""

import io
import tempfile
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from inspection_metric.runtime import quantiser

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_BATCH = 64


def mlp(*widths: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Return linear layers from each width to the next, with the activation between them."""
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), activation())]
    return nn.Sequential(*layers[:-1])


def minimise(
    network: nn.Module,
    loss: Callable[[Any], Tensor],
    batches: Sequence[Any],
    progress: Callable[[float], None],
    rate: float = 3e-3,
    ramps: tuple[float, float] = (0.05, 0.6),
    weight_decay: float = 0.05,
    max_gradient: float | None = None,
) -> None:
    """Take a step of AdamW on loss(batch) for each batch, on a CUDA device if there is one.

    The learning rate rises from zero, and falls to it again, over the shares of steps in `ramps`.
    """
    network.to(DEVICE).train()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=weight_decay, fused=True)
    for step, batch in enumerate(batches):
        done = (step + 0.5) / len(batches)
        optimiser.param_groups[0]["lr"] = rate * min(done / ramps[0], (1 - done) / ramps[1], 1)
        optimiser.zero_grad()
        loss(batch).backward()
        if max_gradient:
            nn.utils.clip_grad_norm_(network.parameters(), max_gradient)
        optimiser.step()
        progress(done)
    network.cpu().eval()


def fit(
    network: nn.Module,
    loss: Callable[[Tensor, Tensor], Tensor],
    patches: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    progress: Callable[[float], None],
) -> None:
    """Minimise loss(patches, targets) over the rows in order.

    Each batch is flipped and transposed at random, as the camera may be at any roll.
    """
    on_device = torch.from_numpy(patches).to(DEVICE)

    def turned_loss(batch: np.ndarray) -> Tensor:
        x = _turned(on_device[batch], int(torch.randint(8, ())))
        return loss(x, torch.from_numpy(targets[batch]).to(DEVICE))

    minimise(network, turned_loss, np.array_split(rows, max(len(rows) // _BATCH, 1)), progress)


def _turned(patches: Tensor, symmetry: int) -> Tensor:
    """Return the patches under one of a square's eight symmetries."""
    places = np.arange(patches.shape[1] ** 2).reshape(patches.shape[1:3])
    places = np.rot90(places.T if symmetry >= 4 else places, symmetry)
    return patches.flatten(1, 2)[:, places.copy()]


def export(
    network: nn.Module,
    outputs: list[str],
    free: dict[str, list[int]] | None = None,
    /,
    **examples: np.ndarray,
) -> bytes:
    """Return the ONNX graph of `forward`. `free` has the axes of any length: by default, rows."""
    graph, free = io.BytesIO(), free or {name: [0] for name in [*examples, *outputs]}
    with warnings.catch_warnings():
        # The exporter that torch prefers needs another package, and records source paths.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, examples.values())),
            graph,  # type: ignore[arg-type]
            input_names=list(examples),
            output_names=outputs,
            dynamic_axes={name: {k: f"{name}_{k}" for k in axes} for name, axes in free.items()},
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()


def quantise(graph: bytes, patches: np.ndarray) -> bytes:
    """Return a graph that begins with patches / 255, with its convolutions in 8-bit integers.

    The ranges are those that these patches reach. Weights keep to 7 bits, so that no sum saturates
    on a CPU without VNNI.
    """
    white = np.full_like(patches[:1], 255)  # With it, the first convolution's input is the pixels.
    batches = iter([{"patches": patches}, {"patches": white}])
    quantization = quantiser()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "graph.onnx")
        quantization.quant_pre_process(
            onnx.load_from_string(graph), path, skip_optimization=True, skip_symbolic_shape=True
        )
        quantization.quantize_static(
            path,
            path,
            SimpleNamespace(get_next=lambda: next(batches, None)),
            quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Relu"],
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        model = onnx.load(path)
    for step in ("Cast", "Div", "QuantizeLinear"):  # To floats and back, which changes nothing.
        node = next(node for node in model.graph.node if node.op_type == step)
        node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output))
    del model.graph.value_info[:]
    outputs = [output.name for output in model.graph.output]
    return onnx.utils.Extractor(model).extract_model(["patches"], outputs).SerializeToString()
