// Maps, sums and matrix products. A thread computes the element `at`, and waits for no other.

BRZ_FN void f64_map(const f64_args *args, const f64_settings *settings, brz_coord at) {
    BRZ_UNROLL
    for (int axis = 0; axis < f64_rank(args); axis++)
        at.i[axis] += axis == settings->map.origin_axis ? settings->map.origin : 0;
    f64_finish(args, at, f64_load(args, F64_SRC, at));
}

// Point `number` of the box that starts at `at`.
BRZ_FN brz_coord f64_within(const f64_args *args, const f64_sum_settings *box, brz_coord at,
                            brz_index number) {
    BRZ_UNROLL
    for (int axis = f64_rank(args) - 1; axis >= 0; axis--) {
        at.i[axis] += number % box->extents[axis];
        number /= box->extents[axis];
    }
    return at;
}

BRZ_FN void f64_sum(const f64_args *args, const f64_settings *settings, brz_coord at) {
    double sum = 0.0;
    for (brz_index n = 0; n < settings->sum.count; n++)
        sum += f64_load(args, F64_SRC, f64_within(args, &settings->sum, at, n));
    f64_finish(args, at, sum);
}

// In each operand, k takes the place of the axis that it lacks.
BRZ_FN void f64_product(const f64_args *args, const f64_settings *settings, brz_coord at) {
    brz_coord in_row = at, in_column = at;
    double sum = 0.0;
    for (brz_index k = 0; k < settings->sum.count; k++) {
        in_row.i[f64_rank(args) - 1] = in_column.i[f64_rank(args) - 2] = k;
        sum += f64_load(args, F64_SRC, in_row) * f64_load(args, F64_WEIGHTS, in_column);
    }
    f64_finish(args, at, sum);
}
