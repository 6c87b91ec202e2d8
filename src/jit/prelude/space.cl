// Points in a kernel's index space, and the loops that generated epilogues are written in.
typedef struct {
    brz_index i[RANK];
} brz_coord;
#define BRZ_ROW (RANK - 2)
#define BRZ_COL (RANK - 1)

BRZ_FN brz_index brz_dim(const brz_args *args, int axis) {
    const brz_index dims[RANK] = {BRZ_DIMS};
    return dims[axis];
}

BRZ_FN brz_coord brz_unflatten(const brz_args *args, brz_index index) {
    brz_coord at;
    at.i[BRZ_ROW] = at.i[BRZ_COL] = 0;
    BRZ_UNROLL
    for (int axis = BRZ_ROW - 1; axis >= 0; axis--) {
        at.i[axis] = axis ? index % brz_dim(args, axis) : index;
        index /= brz_dim(args, axis);
    }
    return at;
}

BRZ_FN brz_coord brz_moved(brz_coord at, int rows, int cols) {
    at.i[BRZ_ROW] += rows;
    at.i[BRZ_COL] += cols;
    return at;
}

BRZ_FN bool brz_run_is_inside(const brz_args *args, brz_coord at, int width) {
    return at.i[BRZ_ROW] < brz_dim(args, BRZ_ROW) &&
           at.i[BRZ_COL] + width <= brz_dim(args, BRZ_COL);
}

// The nearest run that is inside. Loads need no branch then, and can be in flight together.
BRZ_FN brz_coord brz_clamped(const brz_args *args, brz_coord at, int width) {
    const brz_index row = brz_dim(args, BRZ_ROW) - 1, col = brz_dim(args, BRZ_COL) - width;
    at.i[BRZ_ROW] = at.i[BRZ_ROW] < row ? at.i[BRZ_ROW] : row;
    at.i[BRZ_COL] = at.i[BRZ_COL] < col ? at.i[BRZ_COL] : col;
    return at;
}

// Reads a run of a per-column operand that has been staged.
BRZ_FN void brz_load_staged(BRZ_SHARED const float *from, int width, float *x) {
    BRZ_UNROLL
    for (int i = 0; i < width; i += 2) {
        if (width == 1) {
            x[0] = from[0];
        } else {
            const float2 pair = *(BRZ_SHARED const float2 *)(from + i);
            x[i] = pair.x, x[i + 1] = pair.y;
        }
    }
}

// In an epilogue, `i` is the index of a value in the batch, or of the first value of a run.
// clang-format off
#define BRZ_EACH(count, step) BRZ_UNROLL for (int i = 0; i < (count); i += (step))
#define BRZ_EACH_VALUE BRZ_EACH(BATCH, 1)
#define BRZ_EACH_RUN BRZ_EACH(BATCH, BRZ_RUN_WIDTH)
#define BRZ_RUN_COL (i / BRZ_RUN_WIDTH / BRZ_RUN_ROWS * BRZ_RUN_COL_STEP)
#define BRZ_RUN brz_moved(at, i / BRZ_RUN_WIDTH % BRZ_RUN_ROWS * BRZ_RUN_ROW_STEP, BRZ_RUN_COL)
// clang-format on
