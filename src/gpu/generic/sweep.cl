// A thread's way through a sweep. Elements move in runs of WIDTH columns. A slot is a point of the
// kept axes, and has `length` runs along the SWEPT ones. A work-group takes `across` slots with
// `depth` threads each, and `splits` work-groups share those slots. All their threads interleave,
// so that the device as a whole moves through memory in order.
#define SWEEPS_ROWS (SWEPT >> BRZ_COL & 1)

typedef struct {
    brz_coord home;        // the slot, with 0 along the swept axes
    brz_coord done, step;  // along the swept axes
    brz_index split, left; // `left` counts the thread's runs
    int side;              // the slot's place in the work-group
    int level, spacing;    // its place among the slot's threads, and the distance between them
    bool has_slot;
} sweep;

BRZ_FN int unit_of(int axis) { return axis == BRZ_COL ? WIDTH : 1; }
BRZ_FN bool is_outermost(int axes, int axis) { return !(axes & ((1 << axis) - 1)); }

// The point of the `index`th run of these axes.
BRZ_FN brz_coord spell(const brz_args *args, brz_index index, int axes) {
    brz_coord at;
    BRZ_UNROLL
    for (int axis = RANK - 1; axis >= 0; axis--) {
        const brz_index extent = brz_dim(args, axis) / unit_of(axis);
        at.i[axis] = 0;
        if (!(axes >> axis & 1)) continue;
        at.i[axis] = (is_outermost(axes, axis) ? index : index % extent) * unit_of(axis);
        index /= extent;
    }
    return at;
}

BRZ_FN sweep start_sweep(const brz_args *args) {
    const int across = (int)args->across, depth = (int)args->depth;
    const int side = SWEEPS_ROWS ? brz_thread() / depth : brz_thread() % across;
    const brz_index group = args->first_group + brz_group();
    const brz_index tile = CLUSTERED ? group / args->splits : group % args->tiles;
    const brz_index slot = (MIRRORED ? args->tiles - 1 - tile : tile) * across + side;
    sweep s;
    s.side = side;
    s.level = SWEEPS_ROWS ? brz_thread() % depth : brz_thread() / across;
    s.spacing = SWEEPS_ROWS ? 1 : across;
    s.split = CLUSTERED ? group % args->splits : group / args->tiles;
    s.has_slot = slot < args->slots && side < across && s.level < depth;

    const brz_index first = s.split * depth + s.level, stride = args->splits * depth;
    s.left = s.has_slot && first < args->length ? (args->length - first - 1) / stride + 1 : 0;
    s.home = spell(args, s.has_slot ? slot : 0, ~SWEPT);
    s.done = spell(args, first, SWEPT);
    s.step = spell(args, stride, SWEPT);
    return s;
}

BRZ_FN brz_coord current_run(const brz_args *args, const sweep *s) {
    brz_coord at = s->home;
    BRZ_UNROLL
    for (int axis = 0; axis < RANK; axis++) {
        const brz_index last = brz_dim(args, axis) - unit_of(axis);
        if (SWEPT >> axis & 1) at.i[axis] = MIRRORED ? last - s->done.i[axis] : s->done.i[axis];
    }
    return at;
}

// Moves on by long addition, which needs no division.
BRZ_FN brz_coord take_run(const brz_args *args, sweep *s) {
    const brz_coord at = current_run(args, s);
    bool carry = false;
    BRZ_UNROLL
    for (int axis = RANK - 1; axis >= 0; axis--) {
        if (!(SWEPT >> axis & 1)) continue;
        s->done.i[axis] += s->step.i[axis] + carry;
        carry = !is_outermost(SWEPT, axis) && s->done.i[axis] >= brz_dim(args, axis);
        if (carry) s->done.i[axis] -= brz_dim(args, axis);
    }
    s->left--;
    return at;
}
