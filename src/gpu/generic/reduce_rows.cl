// Folds short rows that lie end to end. A work-group copies `tile_rows` of them into shared memory
// as one run of aligned vectors, wherever the rows start. After a barrier each thread folds whole
// rows from there.
#define LOADS (VALUES / WIDTH)

BRZ_FN void stage(const brz_args *args, brz_index first, int count, BRZ_SHARED float *tile) {
    const int vectors = count / WIDTH;
    if (vectors) {
        float x[LOADS][WIDTH];
        BRZ_EACH(LOADS, 1) { // unconditional, so that they are in flight together
            const int own = brz_thread() + i * THREADS, vector = own < vectors ? own : vectors - 1;
            brz_read_vector(SRC_TYPE, args->src, first + vector * WIDTH, WIDTH, x[i]);
        }
        BRZ_UNROLL
        for (int load = 0; load < LOADS; load++) {
            BRZ_EACH(WIDTH, 4) {
                float4 four;
                four.x = x[load][i], four.y = x[load][i + 1];
                four.z = x[load][i + 2], four.w = x[load][i + 3];
                *(BRZ_SHARED float4 *)(tile + (brz_thread() + load * THREADS) * WIDTH + i) = four;
            }
        }
    }
    // Only the last tile can end inside a vector. The thread that staged that vector mends it.
    if (count % WIDTH == 0 || brz_thread() != vectors % THREADS) return;
    BRZ_EACH(WIDTH - 1, 1) {
        const int at = vectors * WIDTH + i;
        if (at < count) tile[at] = brz_read(SRC_TYPE, args->src, first + at);
    }
}

BRZ_FN float fold_row(BRZ_SHARED const float *row, int length) {
    float result = row[0];
#if LENGTH
    BRZ_EACH(LENGTH - 1, 1) result = fold(result, row[i + 1]);
#else
    UNROLL_BY_FOUR
    for (int i = 1; i < length; i++) result = fold(result, row[i]);
#endif
    return result;
}

BRZ_KERNEL(THREADS) reduce_rows(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, tile, THREADS *VALUES);
    const int length = LENGTH ? LENGTH : (int)brz_dim(args, BRZ_COL);
    const brz_index first = (args->first_group + brz_group()) * args->tile_rows;
    const int rows =
        (int)(args->rows - first < args->tile_rows ? args->rows - first : args->tile_rows);
    follow_previous_kernel();

    stage(args, first * length, rows * length, tile);
    brz_barrier();
    for (int row = brz_thread(); row < rows; row += THREADS) {
        float result = fold_row(tile + row * length, length);
        brz_epilogue(args, locate(args, first + row, 1), &result);
    }
}
