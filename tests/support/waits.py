"""Counts, on a CPU, the operations in which the host would wait for a GPU."""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

_INDEXING = ("index", "index_put", "index_put_", "_index_put_impl_")


@contextmanager
def counted_waits():
    """Yields a list that gains the name of each operation whose result, or its shape, the host must read."""
    waits = []

    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            name = operator.overloadpacket.__name__
            if name in _INDEXING:
                reads_values = any(index is not None and index.dtype == torch.bool for index in args[1])
            else:
                reads_values = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(operator.tags)
            if reads_values:
                waits.append(name)
            return operator(*args, **kwargs or {})

    class Copies(TorchFunctionMode):  # on a CPU these reach no operator
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ in ("tolist", "numpy", "cpu"):
                waits.append(function.__name__)
            return function(*args, **kwargs or {})

    with Operators(), Copies():
        yield waits
