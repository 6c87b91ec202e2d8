"""Random problems for the drivers that multiply matrices. Each function sets its options in the
Draw, and returns the problem."""

import itertools

from draw import BYTES, FLOATS, FP8, NIBBLES, joined

ONE_VALUE = ("common:2", "host_scalar:4")


def product_types(d):
    """Sets --dt, and gives the types of src and weights."""
    src = weights = dst = d.pick(d.float_type(), d.float_type(), "f16", "bf16")
    kind = d.kernel.random()
    if kind < 0.15:
        src, weights, dst = d.pick(*BYTES), d.pick("s8", "s8", "u8", "s4"), d.pick("s32", "f32")
    elif kind < 0.22:
        src, weights = d.pick(*FP8), d.pick(*FP8)
    elif kind < 0.35:
        weights = d.pick(*BYTES, *NIBBLES, *FP8, *FLOATS)
    d.option("dt", src, weights, d.type_like(dst))
    if src == "f32":
        d.choose("attr-fpmath", "", "", "", "tf32", "bf16", "any")
    return src, weights


def quantise(d, src, weights, src_masks, weights_masks):
    if d.has_f64 or (weights in FLOATS and d.chance(0.9)):
        return
    d.factors("scales", 0.5, src=src_masks, wei=weights_masks, dst=ONE_VALUE)
    d.factors(
        "zero-points",
        0.4,
        src=src_masks if src in BYTES else (),
        wei=weights_masks if weights in (*BYTES, "s4", "u4") else (),
    )


def matmul(d):
    batch = [d.size(3) for _ in range(d.pick(0, 0, 0, 1, 1, 2))]
    rank = len(batch) + 2
    m, k, n = d.dims(3, 16 * d.elements // 2 ** len(batch))
    if d.chance(0.15):
        m = d.shape.randint(1, 16)  # as in decoding
    types = product_types(d)
    src_masks, weights_masks = (*ONE_VALUE, 2 ** (rank - 2)), (*ONE_VALUE, "per_oc")
    if d.chance(0.25):
        group = d.pick(8, 32, 32, 64, 128)
        k = -(-k // group) * group
        src_masks += (f"per_ocic::1x{group}",)
        weights_masks = (f"per_ocic::{group}x1",)
    quantise(d, *types, src_masks, weights_masks)
    from_src = [d.pick("both", "both", "both", "src", "weights") for _ in batch]
    src = [1 if who == "weights" else dim for dim, who in zip(batch, from_src, strict=False)] + [
        m,
        k,
    ]
    weights = [1 if who == "src" else dim for dim, who in zip(batch, from_src, strict=False)] + [
        k,
        n,
    ]
    if d.chance(0.1):
        for name in ("stag", "wtag", "dtag"):
            d.option(name, d.tag(rank, may_be_blocked=False))
        d.option("runtime_dims_masks", 2 ** (rank - 2), d.pick(0, 2 ** (rank - 1)))
    else:
        d.layouts(stag=src, wtag=weights, dtag=[*batch, m, n])
    if d.chance(0.3):
        d.option("bia-dt", d.float_type())
        d.option("bia_mask", d.mask(rank))
    d.post_ops(rank)
    return f"{joined(src)}:{joined(weights)}"


def grouped_matmul(d):
    count, over_k = d.between(1, 6), d.chance(0.3)
    rows, k, n = d.dims(3, 8 * d.elements, may_be_empty=False)
    ends = [0, *sorted(d.shape.randint(0, rows) for _ in range(count - 1)), rows]
    sizes = "+".join(str(end - start) for start, end in itertools.pairwise(ends))
    d.option("grouped", int(over_k), count, sizes)
    product_types(d)
    src, weights = ([k, rows], [rows, n]) if over_k else ([rows, k], [count, k, n])
    dst = [count, k, n] if over_k else [rows, n]
    for name, dims in (("stag", src), ("wtag", weights), ("dtag", dst)):
        d.option(name, d.tag(len(dims), may_be_any=True, may_be_blocked=False))
    if not over_k:
        d.choose("bia-dt", "", "f32")
    d.choose("attr-post-ops", "", "", "relu", "swish:1+mul:f32:1", "sum")
    return f"{joined(src)}:{joined(weights)}"


def sparse_matmul(d):
    m, k, n = d.dims(3, 4 * d.elements, may_be_empty=False)
    encoding = f"{d.pick('csr', 'coo')}+{d.pick(0.5, 0.9, 0.99)}"
    d.option("encoding", *d.pick((encoding, "", ""), ("", encoding, "")))
    d.option("dt", d.float_type())
    d.option("dtag", d.tag(2))
    d.post_ops(2)
    return f"{m}x{k}:{k}x{n}"


def gated_mlp(d):
    m, k, h, n = d.dims(4, 16 * d.elements)
    dtype = d.float_type()
    weights = d.pick(dtype, dtype, dtype, "s8", "u4")
    d.option("dt", dtype, weights, d.float_like(dtype))
    if weights != dtype:
        d.factors("scales", 1, wei=("per_oc",), wei1=("per_oc",), wei2=("per_oc",))
    d.choose("alg", "swish", "gelu_erf", "gelu_tanh", "relu")
    for name in ("stag", "wtag", "dtag"):
        d.option(name, d.tag(2, may_be_any=True))
    d.post_ops(2)
    return f"{m}x{k}:{k}x{h}:{h}x{n}"


def weighted_options(d, rank, weights_rank, dst_rank):
    forward = d.choose("dir", "FWD_B", "FWD_D", "FWD_I", "BWD_D", "BWD_W", "BWD_WB")[0] == "F"
    if forward:
        quantise(d, *product_types(d), ONE_VALUE, (*ONE_VALUE, "per_oc"))
        d.post_ops(dst_rank)
    else:
        dtype = d.float_type()
        d.option("dt", *(d.float_like(dtype) for _ in range(3)))
    for name, own_rank in (("stag", rank), ("wtag", weights_rank), ("dtag", dst_rank)):
        d.option(name, "any" if d.chance(0.3) else d.tag(own_rank, may_be_any=True))


def conv(d, transposed=False):
    rank = d.pick(1, 2, 2, 2, 3)
    batch = d.size(3)
    groups, inputs, outputs = 1, *d.dims(2, d.elements**0.7)
    kind = d.kernel.random()
    if kind < 0.25:
        groups, inputs, outputs = d.size(d.elements**0.45, False), 1, d.pick(1, 1, 1, 2)
    elif kind < 0.4:
        groups = d.between(2, 4)
    keys = f"g{groups}" if kind < 0.4 else ""
    weighted_options(d, rank + 2, rank + 2 + bool(keys), rank + 2)
    keys += f"mb{batch}ic{groups * inputs}oc{groups * outputs}"
    return keys + d.windows(rank, d.elements**0.45, transposed, least_pad=-1)


def deconv(d):
    return conv(d, transposed=True)


def ip(d):
    rank = d.pick(0, 0, 1, 2, 3)
    batch, inputs, outputs = d.dims(3, 16 * d.elements // 2**rank)
    weighted_options(d, rank + 2, rank + 2, 2)
    image = "".join(f"i{axis}{d.size(3, False)}" for axis in "dhw"[3 - rank :])
    return f"mb{batch}ic{inputs}oc{outputs}{image}"


def sdpa(d):
    batch, key_heads = d.size(2), d.size(2, False)
    heads = key_heads * d.pick(1, 1, 2, 4)
    size = d.pick(*(s for s in (1, 7, 8, 16, 40, 64, 64, 80, 128, 256) if s**2 <= 4 * d.elements))
    value_size = size if d.chance(0.8) else d.pick(5, 32, 64)
    queries, keys = d.dims(2, d.elements**0.8)
    direction = d.choose("dir", "FWD_I", "FWD_I", "FWD_D", "BWD_D")
    dtype = d.pick(*FLOATS, "f16", "bf16")
    if direction != "BWD_D" and d.chance(0.1):
        d.option("dt", dtype, *[d.pick("s8", "f8_e4m3")] * 2, dtype)
        d.factors("scales", 0.7, key=("common:0.5", 7), value=("common:2", 7))
    else:
        d.option("dt", dtype)
    if direction != "BWD_D":
        d.post_ops(4, may_store=False)
        if d.chance(0.15):
            page = d.choose("pages", 1, 5, 16, 64)
            keys = -(-keys // page) * page
    usual = d.pick(("abcd", "abdc"), ("acbd", "adbc"), None)
    for name in ("qtag", "ktag", "vtag", "dtag"):
        d.option(name, usual[name == "ktag"] if usual else d.tag(4))
    d.choose("causal", "", "", "top_left", "bottom_right")
    if d.choose("mask", "", "", "", "", "buffer", "buffer_2d", "buffer_1d"):
        d.choose("mdt", "f32", dtype, "u8")
    for name, value in (
        ("window", d.shape.randint(1, keys + 1)),
        ("soft-cap", 3),
        ("scale", -0.25),
        ("key-lengths", "mixed"),
        ("query-lengths", "mixed"),
        ("attr-dropout", "0.25:3"),
    ):
        if d.chance(0.12):
            d.option(name, value)
    shapes = (heads, queries, size), (key_heads, size, keys), (key_heads, keys, value_size)
    return ":".join(joined((batch, *shape)) for shape in shapes)


def rnn(d):
    cell = d.choose(
        "alg", "VANILLA_RNN", "VANILLA_LSTM", "VANILLA_LSTM", "VANILLA_GRU", "LBR_GRU", "LBR_AUGRU"
    )
    is_inference = d.choose("prop", "FWD_I", "FWD_I", "FWD_D", "BWD_DW") == "FWD_I"
    d.choose("cfg", *FLOATS, "bf16f32", *(("u8u8u8f32",) if is_inference else ()))
    d.choose("activation", "TANH", "LOGISTIC", "RELU")
    both = () if cell == "LBR_AUGRU" else ("concat", "sum")
    d.choose("direction", "left2right", "right2left", *both)
    layers = d.pick(1, 1, 2) if both else 1
    batch, hidden, inputs = d.dims(3, d.elements**0.8, may_be_empty=False)
    state = hidden
    if cell == "VANILLA_LSTM":
        d.choose("with-peephole", "", "", "true")
        if d.choose("with-projection", "", "", "true"):
            state = d.size(24, False)
    if d.chance(0.5):
        d.option("tag", d.pick("abc", "bac"), d.pick("abcde", "abdec"), d.pick("abc", "bac"))
        d.choose("trivial-strides", "", "false")
    inputs = state if layers > 1 else inputs
    steps = d.shape.randint(1, 4)
    return f"l{layers}t{steps}mb{batch}sic{state}slc{inputs}dhc{hidden}dic{state}"
