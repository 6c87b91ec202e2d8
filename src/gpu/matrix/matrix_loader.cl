// Fills one stage of a product after another, from whichever sources its operands have.
typedef struct {
    cursor a, b;
    factors f;
#if GATHERS
    patches patches;
#endif
    uint4 held_a[A_SHARE], held_b[B_SHARE];
} loader;

BRZ_FN void start_loader(const brz_args *args, const work *w, loader *l) {
    l->a =
        start(a_panel(0), A_TYPE, args->a + brz_byte_offset(A_TYPE, brz_offset_a(args, w->corner)),
              args->a_line, brz_dim(args, BRZ_ROW) - w->corner.i[BRZ_ROW], w);
    l->b = start(stored_b(), B_STORED,
                 args->b + brz_byte_offset(B_STORED, brz_offset_b(args, w->corner)), args->b_line,
                 brz_dim(args, BRZ_COL) - w->corner.i[BRZ_COL], w);
    l->f.at = w->corner;
    l->f.at.i[BRZ_ROW] = w->first_k;
#if GATHERS
    l->patches = start_patches(args, w);
#endif
}

BRZ_FN piece next_piece(const brz_args *args, const loader *l, bool of_b, int i) {
    piece x =
        of_b ? piece_of(stored_b(), B_STORED, &l->b, i) : piece_of(a_panel(0), A_TYPE, &l->a, i);
#if GATHERS
    if (of_b == SUMS_PIXELS) x = gathered(args, &l->patches, i, x);
    x = within_tap(args, &l->patches, x);
#endif
    return x;
}

// Begins one of so many `parts` of the next tiles' copies. Past the end of k they copy zeros.
BRZ_FN void begin_stage(const brz_args *args, loader *l, BRZ_SHARED char *stage, int part,
                        int parts) {
    BRZ_EACH(A_SHARE, 1) {
        if (i * parts / A_SHARE == part)
            begin_copy(a_panel(stage), i, next_piece(args, l, false, i), l->held_a);
    }
    BRZ_EACH(B_SHARE, 1) {
        if (WIDENING == 1 && i * parts / B_SHARE == part)
            begin_copy(b_panel(stage), i, next_piece(args, l, true, i), l->held_b);
        if (WIDENING > 1 && part == 0 && has_own_line(stored_b()))
            l->held_b[i] = fetch(next_piece(args, l, true, i));
    }
    if (WIDENING > 1 && part == 0) fetch_factors(args, &l->f);
    if (part < parts - 1) return;
    end_copies();
    advance(a_panel(0), A_TYPE, &l->a);
    advance(stored_b(), B_STORED, &l->b);
#if GATHERS
    l->patches.k += TILE_K;
#endif
}

BRZ_FN void complete_stage(const loader *l, BRZ_SHARED char *stage, BRZ_SHARED float *scales) {
    complete_copies(a_panel(stage), l->held_a);
    if (WIDENING > 1)
        widen(b_panel(stage), scales, &l->f, l->held_b);
    else
        complete_copies(b_panel(stage), l->held_b);
}
