"""A simulated CUDA device, for a machine without one.

A tensor on the device wraps a CPU tensor, which does the arithmetic. The device follows CUDA's autocast rules, raises
CUDA's errors, and records its work. CONTRIBUTING.md lists what it simulates and what it does not. It relies on torch's
internals throughout, because torch has no public way to stand in for CUDA.
"""

import ctypes
import sys
import traceback
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

GPU = torch.device("cuda", 0)

_TORCH_VERSION = "2.13"
# What torch's C++ takes the device for: autograd wants no streams for XLA, and CUDA's autocast accepts it.
_INNER = torch.device("xla", 0)
_AUTOCAST = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCUDA)
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_CUDA, _XLA, _META, _DEVICE_TYPES = 1, 9, 14, 21  # the values of c10::DeviceType
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_COPIES = {"copy_", "_to_copy"}
_FLOATS_ONLY = {"mm", "bmm", "addmm", "baddbmm", "mv", "dot", "convolution"}
_READS_VALUES = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}


@dataclass
class Work:
    """What the device has been asked to do."""

    operations: Counter = field(default_factory=Counter)
    """How often each operation was launched. Views and empty tensors launch nothing."""
    waits: list = field(default_factory=list)
    """The name and the source line of each operation for which the host waited."""

    def clear(self):
        self.operations.clear()
        self.waits.clear()

    def wait(self, name):
        frames = (x for x in reversed(traceback.extract_stack()) if "/torch/" not in x.filename)
        caller = next(x for x in frames if x.filename != __file__)
        self.waits.append(f"{name} at {caller.filename}:{caller.lineno}")


_work = Work()


def obstacle():
    """Return why the simulator cannot work with this torch, or None if it can."""
    if sys.platform != "linux" or torch.version.cuda or not torch.__version__.startswith(f"{_TORCH_VERSION}."):
        return f"the simulated GPU needs the CPU build of torch {_TORCH_VERSION} on Linux, not {torch.__version__}"
    return None


@contextmanager
def simulated_gpu(capability=(8, 0)):
    """Give torch one CUDA device within the block, and yield its `Work`. Cards before (8, 0) have no bfloat16."""
    answers = {
        "_lazy_init": None,
        "current_device": 0,
        "device_count": 1,
        "empty_cache": None,
        "get_device_capability": capability,
        "get_device_name": "Simulated GPU",
        "is_available": True,
        "is_bf16_supported": capability >= (8, 0),
        "is_current_stream_capturing": False,
        "set_device": None,
        "synchronize": None,
    }
    replacements = [
        *((torch.cuda, name, lambda *_, answer=answer, **__: answer) for name, answer in answers.items()),
        (torch.accelerator, "is_available", lambda: True),  # the loader then pins its batches
        (torch.backends.cudnn, "is_acceptable", lambda _: False),
        (torch.Tensor, "pin_memory", _pinned),
        (torch.Tensor, "to", _moving(torch.Tensor.to)),
        (torch._VF, "lstm", _as_in_cudnn(torch.lstm)),
        (torch._VF, "gru", _as_in_cudnn(torch.gru)),
        # A parameter changes its class when it moves, but keeps it when weights are loaded into it.
        (torch.__future__, "_swap_module_params_on_conversion", True),
        (torch.nn.Module, "load_state_dict", _without_swapping(torch.nn.Module.load_state_dict)),
        # With these three, optimisers and clipping batch their operations, as they do on CUDA.
        (torch._C, "_group_tensors_by_device_and_dtype", _grouped(torch._C._group_tensors_by_device_and_dtype)),
        (torch.utils._foreach_utils, "_foreach_supported_types", [torch.Tensor, _OnGpu]),
        (sys.modules["torch.optim.optimizer"], "_foreach_supported_types", [torch.Tensor, torch.nn.Parameter, _OnGpu]),
    ]
    with ExitStack() as stack:
        stack.enter_context(_device_guards())
        stack.callback(torch._C._set_only_lift_cpu_tensors, torch._C._only_lift_cpu_tensors())
        torch._C._set_only_lift_cpu_tensors(True)  # torch.tensor(..., device=) then copies through the dispatcher
        for owner, name, value in replacements:
            stack.enter_context(mock.patch.object(owner, name, value))
        stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        stack.enter_context(_Dispatch())
        _work.clear()
        yield _work


class _OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    device = property(lambda _: GPU)
    is_cuda = property(lambda _: True)
    is_xla = property(lambda _: False)

    @staticmethod
    def __new__(cls, host):
        layout = {"strides": host.stride(), "storage_offset": host.storage_offset(), "dtype": host.dtype}
        tensor = cls._make_wrapper_subclass(cls, host.shape, device=_INNER, _extra_dispatch_keys=_AUTOCAST, **layout)
        tensor.host = host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})

    def tolist(self):
        _work.wait("tolist")
        return self.host.tolist()

    def numpy(self, force=False):
        if not force:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        return self.cpu().numpy(force=True)

    def __repr__(self):
        return f"{self.host} on {GPU}"

    def __format__(self, specification):
        return format(self.host, specification)

    def __reduce_ex__(self, protocol):
        return self.host.detach().__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        copy = _OnGpu(self.host.clone())
        return torch.nn.Parameter(copy, self.requires_grad) if isinstance(self, torch.nn.Parameter) else copy


class _Dispatch(TorchDispatchMode):
    """Sees the operations that create a tensor on the device, which have none of its tensors as an argument."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})


def _run(operator, args, kwargs):
    name, target = operator.overloadpacket.__name__, kwargs.get("device")
    kwargs = kwargs | {"pin_memory": False} if kwargs.get("pin_memory") else kwargs
    has_gpu_input = any(isinstance(x, _OnGpu) for x in tree_leaves((args, kwargs)))
    if not has_gpu_input and (target is None or target.type not in (GPU.type, _INNER.type)):
        return operator(*args, **kwargs)
    if operator.namespace == "aten" and operator.has_kernel_for_dispatch_key(_COMPOSITE):
        with _Dispatch():  # under inference_mode, a composite operation arrives whole
            return operator._op_dk(_COMPOSITE, *args, **kwargs)
    if has_gpu_input:
        _check(operator, args, kwargs)
        if _makes_the_host_wait(operator, args, kwargs):
            _work.wait(name)
    if not (operator.is_view or name == "_unsafe_view" or "empty" in name):
        _work.operations[name] += 1

    host_args, host_kwargs = tree_map_only(_OnGpu, lambda x: x.host, (args, kwargs))
    on_host = _in_float32(operator) if name in ("convolution", "convolution_backward") else operator
    with torch.autocast("cpu", enabled=False):
        result = on_host(*host_args, **host_kwargs | ({"device": torch.device("cpu")} if target else {}))
    if (target and target.type == "cpu") or (name == "copy_" and not isinstance(args[0], _OnGpu)):
        return result
    if not operator._schema.returns:
        return None
    is_normal_view = operator.is_view and torch.is_inference_mode_enabled() and not args[0].is_inference()
    with torch.inference_mode(False) if is_normal_view else nullcontext():
        result = tree_map_only(torch.Tensor, _OnGpu, result)
    return return_and_correct_aliasing(operator, args, kwargs, result) if has_gpu_input else result


def _in_float32(operator):
    """Compute in float32 and round, because the CPU's bfloat16 gives a strided convolution wrong gradients."""

    def run(*args):
        dtype = args[0].dtype
        exact = tree_map_only(torch.Tensor, lambda x: x.to(torch.promote_types(dtype, torch.float32)), args)
        return tree_map_only(torch.Tensor, lambda x: x.to(dtype), operator(*exact))

    return run


def _check(operator, args, kwargs):
    """Raise what CUDA raises for these arguments, of which at least one is on the device."""
    name = operator.overloadpacket.__name__
    if name in _COPIES:
        return
    operands = (args[0], args[2:]) if name in _INDEXING and isinstance(args[0], _OnGpu) else (args, kwargs)
    _require_one_device(operands, name)
    if operator._schema.is_mutable and _is_on_host(args[0]):  # even a scalar cannot take a result from the device
        raise _mixed_devices(name)
    if name in _FLOATS_ONLY and not args[0].is_floating_point():
        raise RuntimeError(f"{name}_cuda not implemented for {args[0].dtype}")


def _require_one_device(operands, name):
    if any(_is_on_host(x) and x.dim() > 0 for x in tree_leaves(operands)):
        raise _mixed_devices(name)


def _mixed_devices(name):
    return RuntimeError(f"Expected all tensors to be on the same device, but found cuda:0 and cpu, in {name}")


def _is_on_host(value):
    return isinstance(value, torch.Tensor) and not isinstance(value, _OnGpu)


def _makes_the_host_wait(operator, args, kwargs):
    name = operator.overloadpacket.__name__
    if name in _INDEXING:
        return any(index is not None and (index.dtype == torch.bool or _is_on_host(index)) for index in args[1])
    if name == "copy_":
        return _is_on_host(args[0]) != _is_on_host(args[1]) and args[2:] != (True,)
    if name == "_to_copy":
        return kwargs.get("device", GPU).type == "cpu" and not kwargs.get("non_blocking")
    return bool(_READS_VALUES & set(operator.tags))


@contextmanager
def _device_guards():
    """Lend CUDA and XLA the device guard of Meta, which does nothing. A CPU build has no guard for either."""
    library = ctypes.CDLL(str(Path(torch.__file__).with_name("lib") / "libc10.so"))
    guards = (ctypes.c_void_p * _DEVICE_TYPES).in_dll(library, "_ZN3c104impl26device_guard_impl_registryE")
    before = guards[_CUDA], guards[_XLA]
    guards[_CUDA] = guards[_XLA] = guards[_META]
    try:
        yield
    finally:
        guards[_CUDA], guards[_XLA] = before


def _moving(to):
    """Read `cuda` as `cuda:0`, and skip the copy of a tensor that is there already, which C++ cannot tell."""

    def move(tensor, *args, **kwargs):
        def named(value):
            is_gpu = isinstance(value, str | torch.device) and str(value) in ("cuda", "cuda:0")
            return (_INNER if isinstance(tensor, _OnGpu) else GPU) if is_gpu else value

        return to(tensor, *map(named, args), **{name: named(value) for name, value in kwargs.items()})

    return move


def _pinned(tensor):
    if isinstance(tensor, _OnGpu):
        raise RuntimeError("cannot pin a CUDA tensor")
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype).copy_(tensor)


def _without_swapping(function):
    return mock.patch.object(torch.__future__, "_swap_module_params_on_conversion", False)(function)


def _grouped(group):
    return lambda *args: {(GPU if x == _INNER else x, dtype): lists for (x, dtype), lists in group(*args).items()}


def _as_in_cudnn(layer):
    """Run a recurrent layer as one operation, which has no backward pass in eval mode."""

    def run(*args):
        if not any(isinstance(x, _OnGpu) for x in tree_leaves(args)):
            return layer(*args)
        is_packed = not isinstance(args[3], bool)  # its second argument, the batch sizes, stays on the host
        _require_one_device([args[0], args[1 + is_packed :]], layer.__name__)
        _work.operations[layer.__name__] += 1
        outputs = tree_map_only(torch.Tensor, _Crossing.apply, layer(*tree_map_only(_OnGpu, _Crossing.apply, args)))
        if outputs[0].requires_grad and not args[6 + is_packed]:
            outputs[0].register_hook(_refuse_backward)
        return outputs

    return run


def _refuse_backward(_):
    raise RuntimeError("cudnn RNN backward can only be called in training mode")


class _Crossing(torch.autograd.Function):
    """Turns a tensor on the device into its CPU tensor or the reverse, and its gradient too, without a copy."""

    @staticmethod
    def forward(context, tensor):
        return tensor.host.detach() if isinstance(tensor, _OnGpu) else _OnGpu(tensor.detach())

    backward = forward
