// Gives each thread one point of the space, and runs F64_KERNEL there.
BRZ_KERNEL(THREADS) f64_entry(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    const f64_settings settings = {{F64_SETTINGS}};
    brz_index rest = (args->first_group + brz_group()) * THREADS + brz_thread();
    brz_coord at;
    BRZ_UNROLL
    for (int axis = RANK - 1; axis >= 0; axis--) {
        at.i[axis] = axis < F64_RANK ? rest % brz_dim(args, axis) : 0;
        if (axis < F64_RANK) rest /= brz_dim(args, axis);
    }
    if (rest == 0) F64_KERNEL(args, &settings, at);
}
