"""A GPU that is simulated on the CPU.

Its tensors hold real numbers, but say that they are on "cuda" or "mps", so the package and PyTorch
take their paths for that device. They refuse to mix with CPU tensors as CUDA's do, draw from a
generator of their own, and count each call that would make the host wait. The arithmetic is the
CPU's, so this shows nothing about kernels, half precision or speed.
"""

from collections import Counter
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import Tensor, nn
from torch.optim import optimizer
from torch.overrides import TorchFunctionMode
from torch.utils import checkpoint

READS = {
    "item", "tolist", "__bool__", "__int__", "__float__", "__index__", "__format__", "__repr__",
    "__contains__", "equal", "allclose", "is_nonzero", "nonzero", "argwhere", "unique",
    "unique_consecutive", "masked_select", "bincount",
}  # fmt: skip
RANDOM = {
    "dropout", "rand", "randn", "randint", "randperm", "rand_like", "randn_like", "bernoulli",
    "bernoulli_", "multinomial", "normal_", "uniform_", "random_", "scaled_dot_product_attention",
}  # fmt: skip
MIXED = "Expected all tensors to be on the same device, but {} got {} and cpu."


class DeviceTensor(Tensor):
    """A tensor on the simulated device. `SimulatedDevice` gives it its behaviour."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __deepcopy__(self, memo):
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        copy.__class__ = type(self)
        return memo.setdefault(id(self), copy)

    def __reduce_ex__(self, protocol):
        return self.detach().cpu().__reduce_ex__(protocol)

    def backward(self):
        """As `Tensor.backward`, which would suspend the simulation for any recomputed pass."""
        engine = torch.autograd.Variable._execution_engine
        engine.run_backward((self,), (torch.ones_like(self),), False, False, (), True, True)


class DeviceParameter(DeviceTensor, nn.Parameter):
    """A parameter there."""


def tensors_in(value):
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []


def is_there(value):
    return isinstance(value, DeviceTensor)


def place(tensor, there):
    """Change a tensor's class in place, so that autograd and optimisers keep their hold on it."""
    kinds = (DeviceTensor, DeviceParameter) if there else (Tensor, nn.Parameter)
    tensor.__class__ = kinds[isinstance(tensor, nn.Parameter)]
    return tensor


def _refuse_backward(gradient):
    raise RuntimeError("cuDNN's recurrent layers have a backward pass only in training mode.")


class SimulatedDevice(TorchFunctionMode):
    """Sees every call of PyTorch. `reads` and `uploads` count, by name, those that would wait."""

    def __init__(self, kind):
        super().__init__()
        self.kind, self.reads, self.uploads = kind, Counter(), Counter()
        self.generator = torch.Generator()

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name, keywords = getattr(function, "__name__", ""), keywords or {}
        if name in ("__get__", "__set__"):
            return self.attribute(function, *arguments)
        if name in ("to", "cpu", "type_as"):
            return self.move(name, *arguments, **keywords)
        if name in ("_parse_to", "device", "_has_compatible_shallow_copy_type"):
            return function(*arguments, **keywords)
        given = tensors_in([*arguments, *keywords.values()])
        there = any(map(is_there, given))
        if keywords.get("device") is not None:
            was_there, there = there, self.is_named(keywords["device"])
            keywords = keywords | {"device": "cpu"} if there else keywords
            if name in ("tensor", "as_tensor") and there != was_there:
                (self.uploads if there else self.reads)[name] += 1
                arguments = (arguments[0].clone(),) if given else arguments
        elif there:
            self.check(name, given, arguments, keywords)
        if not there:
            return function(*arguments, **keywords)
        with self.own_generator(name in RANDOM):
            result = function(*arguments, **keywords)
        if name in ("lstm", "gru") and result[0].requires_grad and not arguments[6]:
            result[0].register_hook(_refuse_backward)
        return self.placed(result, given)

    def is_named(self, device):
        return torch.device(device).type == self.kind

    def placed(self, result, given=()):
        for tensor in tensors_in(result):
            if not any(tensor is each for each in given):
                if self.kind == "mps" and tensor.dtype == torch.float64:
                    raise TypeError("MPS has no float64.")
                place(tensor, True)
        return result

    def attribute(self, function, tensor, *value):
        name = getattr(function.__self__, "__name__", "")
        if value and name == "data":  # how `Module.to` moves a parameter
            place(tensor, is_there(value[0]))
        elif value and name == "grad" and value[0] is not None:
            self.refuse_if(is_there(tensor) != is_there(value[0]), name)
        if value or not is_there(tensor):
            return function(tensor, *value)
        if name == "device":
            return torch.device(self.kind, 0)
        if name in ("is_cpu", "is_cuda", "is_mps"):
            return name == f"is_{self.kind}"
        return self.placed(function(tensor))

    def move(self, name, tensor, *arguments, **keywords):
        if name == "cpu":
            arguments = ("cpu",)
        copy = keywords.pop("copy", False)
        device, dtype, non_blocking, layout = torch._C._nn._parse_to(*arguments, **keywords)
        if arguments and isinstance(arguments[0], Tensor):
            there = is_there(arguments[0])
        else:
            there = is_there(tensor) if device is None else self.is_named(device)
        moves = there != is_there(tensor)
        if moves and not (there and non_blocking):
            (self.uploads if there else self.reads)[name] += 1
        layout = layout or torch.preserve_format
        result = tensor.to(dtype or tensor.dtype, copy=copy or moves, memory_format=layout)
        return self.placed(result) if there else result

    def refuse_if(self, is_mixed, name):
        if is_mixed:
            raise RuntimeError(MIXED.format(name, self.kind))

    def check(self, name, given, arguments, keywords):
        """Raise or count as the real device would, for a call with one of its tensors."""
        if name in ("numpy", "__array__"):
            raise TypeError(f"Cannot convert a {self.kind} tensor to NumPy. Use Tensor.cpu().")
        if name in ("__getitem__", "__setitem__"):
            self.check_indexing(name, *arguments)
        elif name == "copy_":
            if is_there(arguments[0]) != is_there(arguments[1]):
                (self.uploads if is_there(arguments[0]) else self.reads)[name] += 1
        elif name not in ("view_as", "expand_as", "reshape_as"):  # which read only a shape
            in_place = name.endswith("_") and not name.endswith("__")
            no_scalars = given if name in ("cat", "stack") else given[:in_place]
            self.refuse_if(any(t.dim() and not is_there(t) for t in given), name)
            self.refuse_if(not all(map(is_there, no_scalars)), name)
        sized_by_values = (
            (name == "where" and len(arguments) + len(keywords) == 1)
            or (name == "one_hot" and len(arguments) + len(keywords) == 1)
            or (name == "repeat_interleave" and len(given) > 1 and "output_size" not in keywords)
        )
        if name in READS or sized_by_values:
            self.reads[name] += 1
        if name == "scaled_dot_product_attention" and self.kind == "mps":
            share = arguments[4] if len(arguments) > 4 else keywords.get("dropout_p")
            if share and not any(tensor.requires_grad for tensor in given):
                raise NotImplementedError("MPS's attention has no dropout.")

    def check_indexing(self, name, tensor, index, value=None):
        """A device tensor takes indices from the host, but a CPU tensor none from the device."""
        indices = index if isinstance(index, tuple) else (index,)
        for each in indices:
            if is_there(each):
                self.refuse_if(each.dim() and not is_there(tensor), name)
                if each.dtype == torch.bool or not each.dim():
                    self.reads[name] += 1
            elif isinstance(each, Tensor | np.ndarray | list) and is_there(tensor):
                self.uploads[name] += 1
        if isinstance(value, Tensor) and is_there(value) != is_there(tensor):
            scatters = any(isinstance(each, Tensor | np.ndarray | list) for each in indices)
            self.refuse_if(scatters and value.dim(), name)
            (self.reads if is_there(value) else self.uploads)[name] += 1

    @contextmanager
    def own_generator(self, is_needed):
        if not is_needed:
            yield
            return
        host = torch.get_rng_state()
        torch.set_rng_state(self.generator.get_state())
        try:
            yield
        finally:
            self.generator.set_state(torch.get_rng_state())
            torch.set_rng_state(host)

    def get_rng_state(self, device=None):
        """The generator's state, after the name of the kind of device that it suits."""
        return torch.cat(
            [torch.tensor([*self.kind.encode()], dtype=torch.uint8), self.generator.get_state()]
        )

    def set_rng_state(self, state, device=None):
        if is_there(state) or bytes(state[: len(self.kind)].tolist()) != self.kind.encode():
            raise RuntimeError(f"This is no state of a {self.kind} generator.")
        self.generator.set_state(state[len(self.kind) :].clone())


def _grouped_by_device(device, group):
    """Optimisers and clipping ask C++ where their tensors are, and it knows the truth."""

    def grouped(lists, *arguments, **keywords):
        there = any(map(is_there, lists[0]))
        found = group(lists, *arguments, **keywords)
        return {(device if there else real, kind): v for (real, kind), v in found.items()}

    return grouped


def _shape_and_type(tensor):
    return {"shape": tensor.shape, "dtype": tensor.dtype}


@contextmanager
def simulated(kind="cuda", memory=16e9):
    """A block in which the machine has one GPU, "cuda" or "mps". Gives its `SimulatedDevice`."""
    device, module = SimulatedDevice(kind), getattr(torch, kind)
    group = _grouped_by_device(torch.device(kind, 0), torch._C._group_tensors_by_device_and_dtype)
    card = SimpleNamespace(total_memory=memory, name="simulated")
    with pytest.MonkeyPatch.context() as patches:
        for owner, name, value in [
            (torch.cuda, "is_available", lambda: kind == "cuda"),
            (torch.backends.mps, "is_available", lambda: kind == "mps"),
            (torch.cuda, "is_bf16_supported", lambda including_emulation=True: True),
            (torch.cuda, "get_device_properties", lambda device=None: card),
            (torch.cuda, "is_current_stream_capturing", lambda: False),
            (torch.accelerator, "current_accelerator", lambda **_: torch.device(kind)),
            (torch.accelerator, "current_stream", lambda: SimpleNamespace(is_capturing=bool)),
            (module, "manual_seed", device.generator.manual_seed),
            (module, "get_rng_state", device.get_rng_state),
            (module, "set_rng_state", device.set_rng_state),
            (torch._C, "_group_tensors_by_device_and_dtype", group),
            (torch.backends.cudnn, "is_acceptable", lambda tensor: False),
            (optimizer, "_foreach_supported_types", [Tensor, nn.Parameter, DeviceParameter]),
            (torch.cuda.amp.common, "amp_definitely_not_available", lambda: False),
        ]:
            patches.setattr(owner, name, value)
        # Inside a call a tensor shows its true device, so a recomputed one would seem moved.
        patches.setitem(checkpoint._allowed_determinism_checks_to_fns, "default", _shape_and_type)
        with device:
            yield device
