// With a sparse a, a thread gathers one element of the result from its row's entries. With a sparse
// b, it owns one row of sums for one slice of k, and scatters that slice's entries into it.
// Neighbouring threads read the same entries. They share nothing that they write.
BRZ_FN brz_index row_at(const brz_args *args, brz_index i) {
    return ((BRZ_GLOBAL const int *)args->rows)[i * args->row_stride];
}

BRZ_FN brz_index column_at(const brz_args *args, brz_index entry) {
    return ((BRZ_GLOBAL const int *)args->columns)[entry * args->column_stride];
}

BRZ_FN float value_at(const brz_args *args, brz_index entry) {
    return brz_read(VALUE_TYPE, args->values, entry * args->value_stride);
}

BRZ_FN float dense_at(const brz_args *args, brz_index row, brz_index col) {
    const brz_coord at = {{row, col}};
    return brz_read(DENSE_TYPE, args->dense, brz_offset_dense(args, at));
}

// The first entry of a row, which lies at `low` or after it.
BRZ_FN brz_index row_start(const brz_args *args, brz_index row, brz_index low) {
    brz_index high = args->entries;
    if (!IS_COO) {
        const brz_index start = row_at(args, row);
        return start < low ? low : start > high ? high : start;
    }
    if (low == high || row_at(args, low) >= row) return low;
    while (low < high) {
        const brz_index middle = low + (high - low) / 2;
        if (row_at(args, middle) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

BRZ_KERNEL(THREADS) sparse_product(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    const brz_index slot = (args->first_group + brz_group()) * THREADS + brz_thread();
    if (slot >= args->slots) return;
    const brz_index n = brz_dim(args, BRZ_COL);
#if IN_B
    const brz_index m = brz_dim(args, BRZ_ROW), row = slot % m, first_k = slot / m * args->slice;
    BRZ_GLOBAL float *sums = (BRZ_GLOBAL float *)args->sums + (slot - row) * n + row;
    for (brz_index col = 0; col < n; col++) sums[col * m] = 0.0f;
    brz_index entry = row_start(args, first_k, 0);
    for (brz_index k = first_k; k < first_k + args->slice && k < args->k; k++) {
        const brz_index end = row_start(args, k + 1, entry);
        const float a = entry < end ? dense_at(args, row, k) : 0.0f;
        for (; entry < end; entry++) {
            const brz_index col = column_at(args, entry);
            if (col >= 0 && col < n) sums[col * m] += value_at(args, entry) * a;
        }
    }
#else
    const brz_coord at = {{slot / n, slot % n}};
    const brz_index first = row_start(args, at.i[BRZ_ROW], 0);
    const brz_index end = row_start(args, at.i[BRZ_ROW] + 1, first);
    float sum = 0.0f;
    for (brz_index entry = first; entry < end; entry++) {
        const brz_index k = column_at(args, entry);
        if (k >= 0 && k < args->k) sum += value_at(args, entry) * dense_at(args, k, at.i[BRZ_COL]);
    }
    brz_epilogue(args, at, &sum);
#endif
}
