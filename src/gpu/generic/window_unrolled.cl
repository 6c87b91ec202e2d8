// A small window, whose rows and columns are constants. A thread loads each of the SPAN_H x SPAN_W
// positions under its tile once, and gives it to every cell that a tap joins it to. Which those are
// is settled as the loops unroll. If SPREADS, the windows lie in what is written, not in what is
// read: so it is for pooling's gradient, and for doubling an image. Threads share nothing.

// The tap that joins a tile's `cell` with index `read` of its span, or -1.
BRZ_FN int tap_at(int cell, int read, int taps, int stride, int dilation, int pad) {
    const int offset = (SPREADS ? cell - read * stride : read - cell * stride) + pad;
    return offset >= 0 && offset % dilation == 0 && offset / dilation < taps ? offset / dilation
                                                                             : -1;
}

BRZ_FN float weight_of(axis a, brz_index read, int tap) {
    if (FORM != LINEAR || !a.is_present) return weight_between(a, 0, read);
    return tap == 0 || tap == 3 ? 0.25f : 0.75f;
}

// `origin` is read at (0, 0); the span starts FIRST_H and FIRST_W from it.
BRZ_FN void take_layer(const brz_args *args, place origin, float weight, float first_tap,
                       float *totals, float *winners) {
    FOR (back_h, SPAN_H, 1)
        FOR (back_w, SPAN_W, PIECE_W)
            FOR (c, TILE_C, PIECE_C) {
                const int row = FIRST_H + SPAN_H - 1 - back_h,
                          start = FIRST_W + SPAN_W - PIECE_W - back_w;
                const place wanted = moved(origin, c, row, start);
                place p = wanted;
                p.h = lesser(greater(p.h, 0), args->read_height - 1);
                p.w = lesser(greater(p.w, 0), args->read_width - PIECE_W);
                const bool inside = !MASKS || (p.h == wanted.h && p.w == wanted.w);
                // Unmasked padding stands in for the element that was read, under that one's
                // number.
                const float base_tap =
                    MASKS ? first_tap
                          : first_tap + (float)((p.h - wanted.h) * KERNEL_W + p.w - wanted.w);
                float x[PIECE], second[PIECE] = {0.0f};
                read_piece(args, p, x, second);
                const float edge = p.w > wanted.w ? x[0] : x[PIECE - 1];
                if (FORM == LINEAR && PIECE_W > 1)
                    FOR (j, PIECE_W, 1) x[j] = p.w == wanted.w ? x[j] : edge;

                FOR (h, TILE_H, 1)
                    FOR (w, TILE_W, 1)
                        FOR (back, PIECE_W, 1) {
                            const int j = PIECE_W - 1 - back;
                            const int tap_h = tap_at(h, row, KERNEL_H, STRIDE_H, DILATION_H, PAD_H);
                            const int tap_w =
                                tap_at(w, start + j, KERNEL_W, STRIDE_W, DILATION_W, PAD_W);
                            if (tap_h < 0 || tap_w < 0) continue;
                            const float share = weight * weight_of(HEIGHT, p.h, tap_h) *
                                                weight_of(WIDTH, p.w + j, tap_w);
                            FOR (i, PIECE_C, 1)
                                combine(x[i + j], second[i + j], inside, share,
                                        base_tap + (tap_h * KERNEL_W + tap_w),
                                        totals + CELL(c + i, h, w), winners + CELL(c + i, h, w));
                        }
            }
}

BRZ_KERNEL(THREADS) window_unrolled(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    follow_previous_kernel();
    if (tile_of_thread(args) >= args->tiles) return;
    const place corner = corner_of(args, tile_of_thread(args));
    float totals[TILE], winners[TILE];
    FOR (i, TILE, 1) totals[i] = empty_total(), winners[i] = 0.0f;

    place origin = corner;
    origin.h = SPREADS ? corner.h / STRIDE_H : corner.h * STRIDE_H;
    origin.w = SPREADS ? corner.w / STRIDE_W : corner.w * STRIDE_W;
    const reach layers = reach_from(DEPTH, corner.d);
    BRZ_ROLLED
    for (brz_index layer = layers.count - 1; layer >= 0; layer--) {
        origin.d = layers.first + layer * layers.step;
        const brz_index tap = tap_between(DEPTH, corner.d, origin.d);
        if (tap >= 0)
            take_layer(args, origin, weight_between(DEPTH, corner.d, origin.d),
                       (float)(tap * (KERNEL_H * KERNEL_W)), totals, winners);
    }
    finish_tile(args, corner, totals, winners);
}
