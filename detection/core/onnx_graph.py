"""Writes a network as an ONNX graph, one operation at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
from safetensors import safe_open

# Seven-bit weights cannot overflow AVX2's 16-bit sums, so every CPU gives the same results.
WEIGHT_LIMIT = 63
_PAGE = 2**16
WEIGHTS_FILE = "weights.bin"
END = 2**62
Operand = str | np.ndarray


@dataclass
class Checkpoint:
    """The tensors of a folder's model, by the part of their names after `prefix`."""

    folder: Path
    prefix: str = ""
    dtype: type = np.float32

    def __getitem__(self, name: str) -> np.ndarray:
        # Mapped anew each time, or the whole file would end up in this process's memory.
        with safe_open(self.folder / "model.safetensors", "numpy") as file:
            return np.asarray(file.get_tensor(self.prefix + name), self.dtype)


@dataclass
class Graph:
    """With a `file`, large constants go there at once, and can later be mapped from it."""

    tensors: Checkpoint | Mapping[str, np.ndarray]
    quantise: bool = True
    file: IO[bytes] | None = None
    # A step and a zero for the bytes that products take. Without, they span each input's range.
    fixed: Sequence[np.ndarray] = ()
    _nodes: list[dict[str, Any]] = field(default_factory=list)
    _constants: list[Any] = field(default_factory=list)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.tensors[name]

    def model(
        self, inputs: Mapping[str, Sequence], outputs: Mapping[str, str], note: str = ""
    ) -> bytes:
        """`inputs` are shapes by name, and `outputs` are results by name. All are floats."""
        from onnx import TensorProto, helper  # Slow to import, and needed only to build.

        nodes = [helper.make_node(**node) for node in self._nodes]
        nodes += [helper.make_node("Identity", [x], [name]) for name, x in outputs.items()]
        given, returned = (
            [helper.make_tensor_value_info(x, TensorProto.FLOAT, inputs.get(x)) for x in side]
            for side in (inputs, outputs)
        )
        graph = helper.make_graph(nodes, "graph", given, returned, self._constants)
        sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=sets, ir_version=8, doc_string=note)
        return model.SerializeToString()

    def op(self, kind: str, *inputs: Operand, **attributes: Any) -> str:
        names = [name if isinstance(name, str) else self._constant(name) for name in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append({"op_type": kind, "inputs": names, "outputs": [output], **attributes})
        return output

    def affine(
        self, x: str, matrix: np.ndarray, bias: Operand = "", exact: bool = False, *taps: int
    ) -> str:
        """With `taps`, a dilation and a stride, it is a three-tap convolution."""
        if exact or not self.quantise:
            return self.op("Add", self.op("MatMul", self._taps(x, "", *taps), matrix), bias)
        scale = np.abs(matrix).max(axis=0).clip(1e-12) / WEIGHT_LIMIT
        rounded = np.round(matrix / scale).astype(np.int8)
        x = self.op("QuantizeLinear" if self.fixed else "DynamicQuantizeLinear", x, *self.fixed)
        step, zero = map(self._constant, self.fixed) if self.fixed else (f"{x}step", f"{x}zero")
        self._nodes[-1]["outputs"] += () if self.fixed else (step, zero)
        inputs = self._taps(x, zero, *taps), rounded, step, scale, zero, "", bias
        return self.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

    def linear(self, x: str, name: str, *, exact: bool = False) -> str:
        return self.affine(x, self[f"{name}.weight"].T, self[f"{name}.bias"], exact)

    def normalised(self, x: str, name: str, **options: float) -> str:
        scale, shift = self[f"{name}.weight"], self[f"{name}.bias"]
        return self.op("LayerNormalization", x, scale, shift, **options)

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain="com.microsoft")

    def attention(self, heads: int, *inputs: str) -> str:
        return self.op("MultiHeadAttention", *inputs, num_heads=heads, domain="com.microsoft")

    def slice(self, x: Operand, axis: int, start: int | str, end: int | str, step: int = 1) -> str:
        edges = (np.array([at]) if isinstance(at, int) else at for at in (start, end, axis, step))
        return self.op("Slice", x, *edges)

    def _taps(self, x: str, zero: str, gap: int = 0, stride: int = 1) -> str:
        if not gap:
            return x
        x = self.op("Pad", x, np.array([gap, 0, gap, 0]), zero)
        taps = (self.slice(x, 0, at, at - 2 * gap or END, stride) for at in (0, gap, 2 * gap))
        return self.op("Concat", *taps, axis=1)

    def _constant(self, array: np.ndarray) -> str:
        from onnx import TensorProto, external_data_helper, numpy_helper

        name = f"constant{len(self._constants)}"
        tensor = numpy_helper.from_array(np.ascontiguousarray(array), name)
        if self.file and array.nbytes > _PAGE:
            offset = self.file.seek(-self.file.tell() % _PAGE, 1)
            length = self.file.write(tensor.raw_data)
            external_data_helper.set_external_data(tensor, WEIGHTS_FILE, offset, length)
            tensor.ClearField("raw_data")
            # A copy, since clearing a field does not free its memory.
            tensor = TensorProto.FromString(tensor.SerializeToString())
        self._constants.append(tensor)
        return name
