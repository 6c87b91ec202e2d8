"""Random problems for the other drivers, in the form of products.py."""

from draw import BYTES, FUNCTIONS_WITH_PARAMETERS, NIBBLES, PAIRWISE, PLAIN_FUNCTIONS, joined


def direction(d, rank, *backward):
    """Sets --dir, and a forward pass's post-ops. Tells whether it is one."""
    forward = d.choose("dir", "FWD_D", "FWD_I", "FWD_D", *backward)[0] == "F"
    if forward:
        d.post_ops(rank)
    return forward


def two_types(d, forward):
    src = d.pick(d.float_type(), d.any_type()) if forward else d.float_type()
    return src, d.type_like(src) if forward else d.float_like(src)


def apart(d, names, values):
    for name, value in zip(names.split(), values, strict=False):
        d.option(name, value)


def eltwise(d):
    dims = d.any_dims()
    forward = direction(d, len(dims), "BWD_D")
    function = d.pick(*PLAIN_FUNCTIONS[:-1], *FUNCTIONS_WITH_PARAMETERS)
    apart(d, "alg alpha beta", function.split(":"))
    apart(d, "dt ddt", two_types(d, forward))
    d.layouts(tag=dims, dtag=dims)
    return joined(dims)


def binary(d):
    dims = d.any_dims()
    src, src1 = d.broadcast(dims) if d.chance(0.1) else dims, d.broadcast(dims)
    d.choose("alg", *PAIRWISE, "select")
    dtype = d.any_type()
    d.option("sdt", dtype, d.type_like(dtype))
    d.option("ddt", d.type_like(dtype))
    drawn = d.layout(src), d.layout(src1, may_be_any=True), d.layout(dims, may_be_any=True)
    d.option("stag", drawn[0][0], drawn[1][0])
    d.option("dtag", drawn[2][0])
    d.option("strides", *(strides for _, strides in drawn))
    if d.chance(0.2):
        d.factors("scales", 0.6, src=("common:0.5",), src1=("common:3",))
    d.post_ops(len(dims))
    return ":".join(map(joined, (src, src1, dims)))


def reorder(d):
    dims = d.any_dims()
    src = d.pick(*NIBBLES) if d.chance(0.1) else d.any_type()
    dst = d.pick(*NIBBLES) if not d.has_f64 and d.chance(0.1) else d.type_like(src)
    apart(d, "sdt ddt", (src, dst))
    drawn = d.layout(dims), d.layout(dims)
    apart(d, "stag dtag", (tag for tag, _ in drawn))
    d.option("strides", *(strides for _, strides in drawn))
    if d.chance(0.3):
        d.factors("scales", 0.6, src=(d.mask(len(dims)),), dst=(d.mask(len(dims)),))
        d.factors("zero-points", 0.6, src=(d.mask(len(dims)),) if src in BYTES else ())
    if dst not in NIBBLES:
        d.post_ops(len(dims))
    return joined(dims)


def prelu(d):
    dims = d.any_dims()
    weights = d.broadcast(dims)
    d.option("sdt", *two_types(d, direction(d, len(dims), "BWD_D", "BWD_DW")))
    d.joint_layouts("stag", dims, weights)
    return f"{joined(dims)}:{joined(weights)}"


def several_inputs(d, shapes, dst):
    dtype = d.any_type()
    drawn = [d.layout(dims) for dims in shapes]
    d.option("sdt", *(d.type_like(dtype) for _ in shapes))
    d.option("stag", *(tag for tag, _ in drawn))
    d.option("sstrides", *(strides for _, strides in drawn))
    d.option("ddt", d.type_like(dtype))
    apart(d, "dtag dstrides", d.layout(dst, may_be_any=True))
    d.post_ops(len(dst))


def sum_of_inputs(d):
    dims, count = d.any_dims(), d.pick(1, 2, 2, 3, 4, 9)
    d.option("scales", *(d.pick(1, 1, 0.5, -2) for _ in range(count)))
    several_inputs(d, [dims] * count, dims)
    return joined(dims)


def concat(d):
    dims = d.any_dims()
    axis = d.choose("axis", *range(len(dims)))
    lengths = [dims[axis], *(d.size(12) for _ in range(d.pick(0, 1, 1, 2, 5)))]
    *shapes, dst = ([*dims[:axis], n, *dims[axis + 1 :]] for n in (*lengths, sum(lengths)))
    several_inputs(d, shapes, dst)
    return ":".join(map(joined, shapes))


def shuffle(d):
    dims = d.any_dims()
    axis, group = d.choose("axis", *range(len(dims))), d.choose("group", 1, 2, 3, 4, 8)
    dims[axis] = max(-(-dims[axis] // group), 1) * group
    apart(d, "dt ddt", two_types(d, direction(d, len(dims), "BWD_D")))
    d.layouts(tag=dims, dtag=dims)
    return joined(dims)


def zeropad(d):
    dims = d.any_dims(2)
    d.option("dt", d.any_type())
    d.choose("tag", "aBx16b", "ABx4a8b", "Abx3a", "BAx2b4a2b")
    return joined(dims)


def softmax(d):
    dims = d.any_dims()
    d.choose("axis", len(dims) - 1, d.between(0, len(dims) - 1))
    d.choose("alg", "SOFTMAX", "SOFTMAX", "LOGSOFTMAX", "SOFTMAX_INF_AS_ZERO")
    apart(d, "sdt ddt", two_types(d, direction(d, len(dims), "BWD_D")))
    d.layouts(stag=dims, dtag=dims)
    return joined(dims)


def lnorm(d):
    dims = d.any_dims(2)
    d.option("dt", *two_types(d, direction(d, len(dims), "BWD_D", "BWD_DW")))
    d.option("flags", d.pick("", "C", "H", "CH", "CH", "GCH") + d.pick("", "", "M", "A", "MAS"))
    d.option("ss_dt", d.float_type())
    d.joint_layouts("tag", dims, dims)
    return joined(dims)


def image(d, dims):
    axes = "dhw"[5 - len(dims) :]
    return f"mb{dims[0]}ic{dims[1]}" + "".join(
        f"i{a}{n}" for a, n in zip(axes, dims[2:], strict=False)
    )


def bnorm(d, groups=1):
    dims = d.dims(d.pick(2, 3, 4, 4, 5))
    dims[1] = -(-dims[1] // groups) * groups
    d.option("dt", *two_types(d, direction(d, len(dims), "BWD_D", "BWD_DW")))
    d.option("flags", d.pick("", "C", "H", "CH", "CH", "GCH") + d.pick("", "", "R", "A"))
    d.joint_layouts("tag", dims, dims)
    return image(d, dims)


def gnorm(d):
    groups = d.pick(1, 2, 3, 8)
    return f"g{groups}{bnorm(d, groups)}"


def reduction(d):
    dims = d.any_dims()
    dst = d.broadcast(dims)
    norms = ("norm_lp_max", "norm_lp_sum", "norm_lp_power_p_max", "norm_lp_power_p_sum")
    is_norm = d.choose("alg", *("sum", "mean", "mul", "min", "max") * 2, *norms) in norms
    apart(d, "sdt ddt", two_types(d, not is_norm))
    if is_norm:
        apart(d, "p eps", (d.pick(1, 2, 3, 1.5), d.pick(0, 0.5)))
    d.layouts(stag=dims, dtag=dst)
    d.post_ops(len(dims))
    return f"{joined(dims)}:{joined(dst)}"


def spatial_options(d, rank):
    """Gives the two types."""
    d.option("tag", d.tag(rank))
    d.option("dtag", d.tag(rank, may_be_any=True))
    return two_types(d, direction(d, rank, "BWD_D"))


def pool(d):
    rank = d.pick(1, 2, 2, 3)
    d.option("dt", *spatial_options(d, rank + 2))
    d.choose("alg", "max", "avg_np", "avg_p")
    return image(d, d.dims(2, d.elements**0.5)) + d.windows(rank, d.elements**0.5)


def resampling(d):
    dims = d.dims(d.pick(3, 4, 4, 5), d.elements / 2, may_be_empty=False)
    apart(d, "sdt ddt", spatial_options(d, len(dims)))
    d.choose("alg", "nearest", "linear")
    outputs = (d.pick(2 * n, *[d.shape.randint(1, 2 * n)] * 3) for n in dims[2:])
    return image(d, dims) + "".join(
        f"o{a}{n}" for a, n in zip("dhw"[5 - len(dims) :], outputs, strict=False)
    )


def lrn(d):
    dims = d.dims(d.pick(3, 4, 4, 5), d.elements / 4)
    d.option("dt", d.float_type())
    spatial_options(d, len(dims))
    d.choose("alg", "ACROSS", "WITHIN")
    return f"{image(d, dims)}ls{d.pick(1, 2, 3, 5)}beta{d.pick(0.75, 0.5, 1.25)}k{d.pick(1, 2)}"
