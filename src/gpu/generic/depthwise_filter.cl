// What the depthwise kernels share: reading a filter, and adding up its gradient. A channel that is
// written belongs to a group of `outputs`, and sums over the group's `inputs`; if SINGLE, both are
// one; if IN_ONE_GROUP, a thread's channels all belong to the same. The data gradient SPREADS: it
// reads the outputs' images, and its `inputs` are their channels. For the weights' GRADIENT, `dst`
// is the outputs' gradient, and is only read.

// The channel that `p.c` reads as its input `i`.
BRZ_FN brz_index source_channel(const brz_args *args, brz_index c, brz_index i) {
    return SINGLE ? c : quotient(c, DIVISOR(outputs)) * args->inputs + i;
}

#if !GRADIENT
// The weights of TILE_C channels at one tap, whose `n` is the input.
BRZ_FN void read_weights(const brz_args *args, place tap, float *weights) {
    const brz_index offset = tap.n * args->filter_input + tap.d * args->filter_depth +
                             tap.h * args->filter_height + tap.w * args->filter_width;
    FOR (c, TILE_C, FILTER_PIECE) {
        const int within = IN_ONE_GROUP ? c : 0;
        brz_index group = tap.c + c - within, output = 0;
        if (!SINGLE) output = take_digit(&group, DIVISOR(outputs)) + within;
        brz_read_vector(FILTER_TYPE, args->filter,
                        offset + group * args->filter_group + output * args->filter_output,
                        FILTER_PIECE, weights + c);
    }
}

// The planner takes a bias off the chain, so that a thread reads it only once.
BRZ_FN void read_bias(const brz_args *args, brz_index channel, float *bias) {
#ifdef BIAS_TYPE
    FOR (c, TILE_C, BIAS_PIECE)
        brz_read_vector(BIAS_TYPE, args->bias, (channel + c) * args->bias_stride, BIAS_PIECE,
                        bias + c);
#endif
}

BRZ_FN void finish_tile(const brz_args *args, place corner, const float *bias, float *sums) {
#ifdef BIAS_TYPE
    FOR (i, TILE, 1) sums[i] += bias[i % TILE_C];
#endif
    store_tile(args, corner, sums, sums);
}
#else
// A work-group has ABREAST runs of channels, and threads with the same run share its tiles of the
// images: they take them in turn with one another and with the other splits' work-groups.
#define ABREAST (THREADS / SHARERS)

typedef struct {
    brz_index channel, tap, split, first_tile, tile_step;
} share;

BRZ_FN share share_of_thread(const brz_args *args) {
    share s;
    s.split = args->first_group + brz_group();
    s.channel = (take_digit(&s.split, DIVISOR(across)) * ABREAST + brz_thread() % ABREAST) * TILE_C;
    s.tap = take_digit(&s.split, DIVISOR(tap_parts));
    s.first_tile = s.channel < channel_count(args) ? s.split * SHARERS + brz_thread() / ABREAST
                                                   : args->image_tiles;
    s.tile_step = args->splits * SHARERS;
    return s;
}

BRZ_FN place corner_in_images(const brz_args *args, brz_index tile, brz_index channel) {
    place p;
    p.w = take_digit(&tile, DIVISOR(columns)) * TILE_W;
    p.h = take_digit(&tile, DIVISOR(rows));
    p.d = SPATIAL_RANK > 2 ? take_digit(&tile, DIVISOR(layers)) : 0;
    p.n = tile, p.c = channel;
    return p;
}

// The sharers' sums meet in shared memory, in a fixed tree, and go to
// partials[split][tap][channel]. Every thread of the work-group calls this.
BRZ_FN void store_partials(const brz_args *args, share s, int taps, float *sums,
                           BRZ_SHARED float *passed) {
    BRZ_ROLLED
    for (int apart = THREADS / 2; apart >= ABREAST; apart /= 2) {
        if (brz_thread() >= apart && brz_thread() < 2 * apart)
            FOR (i, taps * TILE_C, 1) passed[i * (THREADS / 2) + brz_thread() - apart] = sums[i];
        brz_barrier();
        if (brz_thread() < apart)
            FOR (i, taps * TILE_C, 1) sums[i] += passed[i * (THREADS / 2) + brz_thread()];
        brz_barrier();
    }
    if (brz_thread() >= ABREAST || s.channel >= channel_count(args)) return;
    const brz_index first = (s.split * args->tap_parts + s.tap) * taps;
    FOR (t, taps, 1)
        FOR (c, TILE_C, 1)
            brz_write(BRZ_F32, args->partials, (first + t) * channel_count(args) + s.channel + c,
                      sums[t * TILE_C + c]);
}
#endif
