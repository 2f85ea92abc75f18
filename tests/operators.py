"""Lists the operators of a compiled cell, and what MindSpore's documentation says of each."""

import re

from mindspore import ops
from mindspore.graph.api import _cell_graph_executor
from mindspore.train import mind_ir_pb2

# These order and group the graph. No kernel runs them.
STRUCTURAL = {"Constant", "Depend", "Load", "MakeTuple", "TupleGetItem", "UpdateState"}


def compiled_operators(cell, *inputs):
    """The operators' names, and the shape of every tensor that they make."""
    cell(*inputs)
    phase = f"{cell.phase}.{cell.create_time}.{id(cell)}.{cell.arguments_key}"
    model = mind_ir_pb2.ModelProto()
    model.ParseFromString(_cell_graph_executor._get_func_graph_proto(cell, phase, "mind_ir"))
    nodes = [node for graph in [model.graph, *model.functions] for node in graph.node]
    names = {node.op_type.removeprefix("REF::").split(":")[0] for node in nodes}
    shapes = [list(tensor.dims) for node in nodes for a in node.attribute for tensor in a.tensors]
    return names - STRUCTURAL, shapes


def is_portable(name):
    """Whether the operator is documented for all three devices, and not as deprecated.

    A gradient operator has no page, so it is judged by its forward operator. Some pages leave the
    platforms to the page of a function. That function's own deprecation is not the operator's:
    MindSpore's optimizers and gradients still compile to Assign and UnsortedSegmentSum.
    """
    primitive = getattr(ops, name.removesuffix("Grad"), None)
    own = text = (primitive and primitive.__doc__) or ""
    if see := re.search(r"Refer to :func:`mindspore\.ops\.(\w+)`", own):
        text += getattr(ops, see[1]).__doc__
    platforms = re.search(r"Supported Platforms:\s*(.*)", text)
    is_deprecated = re.search(r"(?i)\b(API|interface|operator)`* (is|will be) deprecated", own)
    devices = re.findall(r"\w+", platforms[1]) if platforms else []
    return {"Ascend", "GPU", "CPU"} <= set(devices) and not is_deprecated
