// A thread keeps its slot's coefficients in registers, and applies them to its runs of a sweep,
// with UNROLL of those in flight. Threads share nothing.
typedef struct {
    float centre[WIDTH], slope[WIDTH], offset[WIDTH], gain[WIDTH];
} coefficients;

BRZ_FN void apply(const brz_args *args, sweep *s, int runs, const coefficients *c) {
    brz_coord at[UNROLL];
    float x[UNROLL][WIDTH], gradient[UNROLL][WIDTH], mask[UNROLL][WIDTH];
    BRZ_EACH(runs, 1) {
        at[i] = take_run(args, s);
        brz_load_src(args, at[i], x[i]);
#if TENSORS > 1
        brz_load_gradient(args, at[i], gradient[i]);
#endif
#if TENSORS > 2
        brz_load_mask(args, at[i], mask[i]);
#endif
    }
    BRZ_UNROLL
    for (int run = 0; run < runs; run++) {
        BRZ_EACH(WIDTH, 1) {
            x[run][i] = (x[run][i] - c->centre[i]) * c->slope[i] + c->offset[i];
            if (TENSORS > 2 && mask[run][i] == 0.0f) gradient[run][i] = 0.0f;
            if (TENSORS > 1) x[run][i] += c->gain[i] * gradient[run][i];
        }
        brz_epilogue(args, at[run], x[run]);
    }
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) affine(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    sweep s = start_sweep(args);
    follow_previous_kernel();

    coefficients c;
    brz_load_centre(args, s.home, c.centre);
    brz_load_slope(args, s.home, c.slope);
    brz_load_intercept(args, s.home, c.offset);
#if TENSORS > 1
    brz_load_gain(args, s.home, c.gain);
#endif
    BRZ_ROLLED
    while (s.left >= UNROLL) apply(args, &s, UNROLL, &c);
    BRZ_ROLLED
    while (s.left) apply(args, &s, 1, &c);
}
