// Any filter, over groups of a few channels. A thread makes TILE_C channels of TILE_H rows, which
// share each weight as it loops over the taps. For the weights' gradient it instead keeps one tap
// and loops over pixels; only there do threads share anything: see store_partials.

// What position `p` reads through `tap` along one axis, or a negative number.
#define SOURCE(x, p, tap)                                                                          \
    source_of(p, (tap)*args->dilation_##x - args->pad_##x, DIVISOR(step_##x),                      \
              SPREADS ? args->output_##x : args->input_##x)

BRZ_FN brz_index source_of(brz_index p, brz_index shift, divisor stride, brz_index size) {
    const brz_index from =
        SPREADS ? quotient(greater(p - shift, 0), stride) : p * stride.value + shift;
    return from < size && (!SPREADS || from * stride.value == p - shift) ? from : -1;
}

// Adds the products of `factors` with what the channels at `to` read through a tap, whose `n` is
// the input.
BRZ_FN void take_tap(const brz_args *args, place to, place tap, const float *factors, float *sums) {
    place from = to;
    if (SPATIAL_RANK > 2) from.d = SOURCE(d, to.d, tap.d);
    from.h = SOURCE(h, to.h, tap.h), from.w = SOURCE(w, to.w, tap.w);
    const bool inside = (from.d | from.h | from.w) >= 0;
    from.d = greater(from.d, 0), from.h = greater(from.h, 0), from.w = greater(from.w, 0);
    FOR (c, TILE_C, PIECE) {
        float x[PIECE];
        from.c = source_channel(args, to.c + (IN_ONE_GROUP ? 0 : c), tap.n);
        brz_read_vector(SRC_TYPE, args->src, brz_offset_src(args, coord_of(from)), PIECE, x);
        FOR (i, PIECE, 1)
            if (inside) sums[c + i] = real_fma(x[i], factors[c + i], sums[c + i]);
    }
}

BRZ_KERNEL(THREADS) depthwise_gather(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    follow_previous_kernel();
    float sums[TILE] = {0.0f}, factors[TILE_C];
    place tap;
#if GRADIENT
    BRZ_SHARED_ARRAY(float, passed, TILE_C *THREADS / 2);
    const share s = share_of_thread(args);
    tap.n = s.tap % args->inputs, tap.w = s.tap / args->inputs;
    tap.h = tap.w / args->kernel_w, tap.d = tap.h / args->kernel_h;
    tap.w %= args->kernel_w, tap.h %= args->kernel_h, tap.c = s.channel;
    _Pragma("unroll 4") for (brz_index tile = s.first_tile; tile < args->image_tiles;
                             tile += s.tile_step) {
        const place to = corner_in_images(args, tile, s.channel);
        FOR (c, TILE_C, BATCH)
            brz_read_vector(DST_TYPE, args->dst, brz_offset_dst(args, coord_of(moved(to, c, 0, 0))),
                            BATCH, factors + c);
        take_tap(args, to, tap, factors, sums);
    }
    store_partials(args, s, 1, sums, passed);
#else
    if (tile_of_thread(args) >= args->tiles) return;
    const place corner = corner_of(args, tile_of_thread(args));
    if (corner.c >= channel_count(args)) return; // in the padding of a block
    tap.c = corner.c;
    for (tap.n = 0; tap.n < (SINGLE ? 1 : args->inputs); tap.n++)
        for (tap.d = 0; tap.d < (SPATIAL_RANK > 2 ? args->kernel_d : 1); tap.d++)
            for (tap.h = 0; tap.h < args->kernel_h; tap.h++) {
                BRZ_ROLLED
                for (tap.w = 0; tap.w < args->kernel_w; tap.w++) {
                    read_weights(args, tap, factors);
                    FOR (h, TILE_H, 1)
                        take_tap(args, moved(corner, 0, h, 0), tap, factors, sums + h * TILE_C);
                }
            }
    read_bias(args, corner.c, factors);
    finish_tile(args, corner, factors, sums);
#endif
}
