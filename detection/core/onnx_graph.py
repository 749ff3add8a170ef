"""Writes a network as an ONNX graph, one operation at a time."""

from collections.abc import Mapping, Sequence
from typing import IO, Any

import numpy as np
from onnx import ModelProto, TensorProto, external_data_helper, helper, numpy_helper

# Seven-bit weights cannot overflow AVX2's 16-bit sums, so every CPU gives the same results.
WEIGHT_LIMIT = 63
_PAGE = 2**16
WEIGHTS_FILE = "weights.bin"
Operand = str | np.ndarray


class Graph:
    """With a `weights` file, large constants go there at once, and can later be mapped from it."""

    def __init__(self, quantise: bool = True, weights: IO[bytes] | None = None) -> None:
        self.quantise, self._file = quantise, weights
        # A step and a zero for the bytes that products take. Without, they span each input's range.
        self.fixed: Sequence[np.ndarray] = ()
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def model(
        self, inputs: Mapping[str, Sequence[int | str]], outputs: Mapping[str, str]
    ) -> ModelProto:
        """`inputs` are shapes by name, and `outputs` are results by name. All are floats."""
        named = [helper.make_node("Identity", [x], [name]) for name, x in outputs.items()]
        ends = (
            [helper.make_tensor_value_info(x, TensorProto.FLOAT, inputs.get(x)) for x in side]
            for side in (inputs, outputs)
        )
        return helper.make_model(
            helper.make_graph(
                [*self._nodes, *named], "graph", next(ends), next(ends), self._constants
            ),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )

    def op(self, kind: str, *inputs: Operand, **attributes: Any) -> str:
        names = [name if isinstance(name, str) else self._constant(name) for name in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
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
        self._nodes[-1].output.extend(() if self.fixed else (step, zero))
        inputs = self._taps(x, zero, *taps), rounded, step, scale, zero, "", bias
        return self.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

    def rows(self, x: str, start: int, end: int, stride: int = 1) -> str:
        """An `end` of 0 is the very end."""
        return self.op("Slice", x, *np.array([[start], [end or 2**62], [0], [stride]]))

    def _taps(self, x: str, zero: str, gap: int = 0, stride: int = 1) -> str:
        if not gap:
            return x
        x = self.op("Pad", x, np.array([gap, 0, gap, 0]), zero)
        taps = (self.rows(x, at, at - 2 * gap, stride) for at in (0, gap, 2 * gap))
        return self.op("Concat", *taps, axis=1)

    def _constant(self, array: np.ndarray) -> str:
        tensor = numpy_helper.from_array(
            np.ascontiguousarray(array), f"constant{len(self._constants)}"
        )
        if self._file and array.nbytes > _PAGE:
            offset = self._file.seek(-self._file.tell() % _PAGE, 1)
            length = self._file.write(tensor.raw_data)
            external_data_helper.set_external_data(tensor, WEIGHTS_FILE, offset, length)
            tensor.ClearField("raw_data")
            # A copy, since clearing a field does not free its memory.
            tensor = TensorProto.FromString(tensor.SerializeToString())
        self._constants.append(tensor)
        return str(tensor.name)
