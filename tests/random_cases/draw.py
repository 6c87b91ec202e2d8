"""The parts of a random problem: sizes, types, layouts, post-ops and quantisation."""

import math
import random

LETTERS = "abcdefghijkl"
FLOATS = ("f32", "f16", "bf16")
BYTES = ("s8", "u8")
FP8 = ("f8_e4m3", "f8_e5m2")
NIBBLES = ("s4", "u4", "f4_e2m1")
# fmt: off
PLAIN_FUNCTIONS = ("relu", "tanh", "logistic", "exp", "sqrt", "abs", "square", "log", "mish",
                   "gelu_erf", "gelu_tanh", "round")
FUNCTIONS_WITH_PARAMETERS = ("relu:0.25", "elu:0.5", "clip:-1:2", "clip_v2:0:6", "linear:0.5:-1",
                             "pow:1.5:2", "pow:1:0.5", "pow:0.5:3", "soft_relu:1", "soft_relu:-2",
                             "swish:1", "swish:1.702", "hardsigmoid:0.2:0.5", "hardswish:0.2:0.5")
PAIRWISE = ("add", "add", "mul", "mul", "sub", "div", "min", "max",
            "ge", "gt", "le", "lt", "eq", "ne")
# fmt: on


def joined(dims):
    return "x".join(map(str, dims))


class Draw:
    """Two streams of chance. What a kernel compiles in comes from `kernel`, and the sizes from
    `shape`. No draw from `kernel` depends on a size, so that one seed keeps its meaning."""

    def __init__(self, kernel_seed, shape_seed, elements):
        self.kernel = random.Random(kernel_seed)
        self.shape = random.Random(shape_seed)
        self.elements = max(4, int(elements * self.pick(0.02, 0.1, 0.3, 1)))
        self.has_f64 = False
        self.options = []

    def pick(self, *choices):
        return choices[int(self.kernel.random() * len(choices))]

    def chance(self, probability):
        return self.kernel.random() < probability

    def between(self, least, most):
        return self.kernel.randint(least, most)

    def option(self, name, *fields):
        if any(field != "" for field in fields):
            self.options.append(f"--{name}={':'.join(map(str, fields))}")

    def choose(self, name, *choices):
        value = self.pick(*choices)
        self.option(name, value)
        return value

    def size(self, most, may_be_empty=True):
        """Up to about `most`. Whether it is 0 or 1, and how it is aligned, is the kernel's."""
        kind = self.kernel.random()
        if kind < 0.08 or most < 2:
            return 0 if kind < 0.003 and may_be_empty else 1
        unit = self.pick(*(u for u in (1, 1, 1, 2, 4, 8, 8, 16, 64) if u <= most))
        count = self.shape.randint(1, int(most / unit))
        if unit == 1 and self.shape.random() < 0.3:  # beside the edge of a tile
            count = (1 << count.bit_length() - 1) + self.shape.choice((-1, 1))
        return max(count | 1, 3) if unit == 1 else unit * (count | (unit < 8))

    def dims(self, rank, elements=None, may_be_empty=True):
        shares = [self.kernel.random() ** 2 + 0.05 for _ in range(rank)]
        most = [(elements or self.elements) ** (share / sum(shares)) for share in shares]
        return [self.size(1.5 * limit + 1, may_be_empty) for limit in most]

    def any_dims(self, least_rank=1):
        return self.dims(max(least_rank, self.pick(1, 2, 2, 2, 3, 3, 4, 4, 5, 6)))

    def mask(self, rank):
        return self.pick(0, 2**rank - 1, 2 ** (rank - 1), self.between(0, 2**rank - 1))

    def broadcast(self, dims):
        mask = self.mask(len(dims))
        return [dim if mask >> d & 1 else 1 for d, dim in enumerate(dims)]

    def float_type(self):
        return "f64" if self.has_f64 else self.pick(*FLOATS)

    def any_type(self):
        return self.float_type() if self.chance(0.7) else self.pick(*BYTES, "s32", *FP8)

    def type_like(self, dtype):
        return dtype if self.chance(0.7) else self.any_type()

    def float_like(self, dtype):
        return dtype if self.chance(0.8) else self.float_type()

    def order(self, rank):
        order = list(range(rank))
        kind = self.kernel.random()
        if kind < 0.2 and rank > 2:
            order.append(order.pop(1))  # channels last
        elif kind < 0.35 and rank > 1:
            order.append(order.pop(-2))
        elif kind < 0.5:
            self.kernel.shuffle(order)
        return order

    def tag(self, rank, may_be_any=False, may_be_blocked=True):
        if may_be_any and self.chance(0.4):
            return "any"
        letters = [LETTERS[d] for d in self.order(rank)]
        blocks = self.pick(*[0] * 10, 1, 1, 2) if may_be_blocked else 0
        blocked = [self.pick(*letters) for _ in range(blocks)]
        inner = "".join(f"{self.pick(2, 3, 4, 8, 16)}{letter}" for letter in blocked)
        return "".join(c.upper() if c in blocked else c for c in letters) + inner

    def layout(self, dims, may_be_any=False, may_be_blocked=True):
        """A tag and strides, which leave gaps if they are not empty."""
        if self.chance(0.8):
            return self.tag(len(dims), may_be_any, may_be_blocked), ""
        strides, stride = [0] * len(dims), self.pick(1, 1, 1, 1, 2, 3)
        for d in reversed(self.order(len(dims))):
            strides[d] = stride
            stride = stride * max(dims[d], 1) + self.pick(0, 0, 1, 8, 16)
        return "abx", joined(strides)

    def layouts(self, **dims_by_option):
        """Sets each tensor's tag, and --strides. A tensor after the first may be `any`."""
        strides = []
        for name, dims in dims_by_option.items():
            tag, own = self.layout(dims, may_be_any=bool(strides))
            self.option(name, tag)
            strides.append(own)
        self.option("strides", *strides)

    def joint_layouts(self, name, *all_dims):
        """Likewise, for a driver that takes the tags in one option."""
        drawn = [self.layout(dims, may_be_any=i > 0) for i, dims in enumerate(all_dims)]
        self.option(name, *(tag for tag, _ in drawn))
        self.option("strides", *(strides for _, strides in drawn))

    def step(self, rank, may_store):
        kind = self.kernel.random()
        dtype, mask, tag = self.any_type(), self.mask(rank), self.tag(rank, may_be_any=True)
        if kind < 0.45:
            return self.pick(*PLAIN_FUNCTIONS, *FUNCTIONS_WITH_PARAMETERS)
        if kind < 0.75:
            return f"{self.pick(*PAIRWISE)}:{dtype}:{mask}:{tag}"
        if kind < 0.79:
            return f"{self.pick(*PAIRWISE)}:{dtype}:host_scalar"
        if kind < 0.89:
            return self.pick("sum", "sum:0.5", "sum:0", "sum:2:3")
        if kind < 0.93:
            return f"prelu:{mask}:{self.float_type()}:{tag}"
        if kind < 0.96 or not may_store:
            return f"select:{dtype}.{mask}.{tag}:{self.mask(rank)}"
        return f"store:{dtype}:{2**rank - 1}:{tag}"

    def post_ops(self, rank, may_store=True):
        count = self.between(6, 16) if self.chance(0.02) else self.pick(0, 0, 0, 1, 1, 2, 3, 4)
        steps = [self.step(rank, may_store) for _ in range(count)]
        if may_store and not self.has_f64 and self.chance(0.03):
            steps.insert(self.between(0, count), f"dropout:0.25:7:{self.pick('any', 'undef')}")
        self.option("attr-post-ops", "+".join(steps))

    def factors(self, name, probability, **masks_by_tensor):
        """Scales or zero points for some of the tensors, each with one of its masks."""
        items = [
            f"{tensor}:{self.pick(*masks)}"
            for tensor, masks in masks_by_tensor.items()
            if masks and self.chance(probability)
        ]
        self.option(f"attr-{name}", "+".join(items))

    def windows(self, rank, elements, transposed=False, least_pad=0):
        """The keys of a sliding window's axes. Its filter is the kernel's; its image is not."""
        keys = ""
        for axis in "dhw"[3 - rank :]:
            taps = self.pick(1, 1, 2, 3, 3, 3, *((4, 5, 7) if rank < 3 else ()))
            stride, gap = self.pick(1, 1, 1, 2, 2, 3), self.pick(0, 0, 0, 0, 1, 2)
            extent = (taps - 1) * (gap + 1) + 1
            before, after = (self.pick(0, extent // 2, self.between(0, extent - 1)) for _ in "ab")
            if self.chance(0.05):
                before += least_pad
            most = math.ceil(elements ** (1 / rank)) + 1
            image = max(extent - before - after, 1) + self.shape.randint(0, most)
            positions = (image + before + after - extent) // stride + 1
            src, dst = (positions, image) if transposed else (image, positions)
            keys += f"_i{axis}{src}o{axis}{dst}k{axis}{taps}s{axis}{stride}d{axis}{gap}"
            keys += f"p{axis}{before}"
        return keys
