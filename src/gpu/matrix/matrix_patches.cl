// Where the operand of an implicit product comes from that is patches of images.
//
// A chunk is some channels of one pixel's tap, and lies at the pixel's spot plus the tap's. One of
// the two is fixed for the whole tile, and found once. The other moves with k, and is found by
// multiplying with reciprocals. Each tap takes a whole number of chunks.
//
// With TAP_BITS for each axis, a pixel's `taps` marks the positions of its window that lie outside
// the image, and a tap's marks its own: one instruction then tells whether a chunk is padding. The
// top bit stands for what lies past the end of k.
#define FIXED_SPOTS (SUMS_PIXELS ? 1 : A_SHARE)

typedef struct {
    brz_index at[SPATIAL], offset;
    int channel;
    brz_u32 taps;
} spot;

typedef struct {
    BRZ_GLOBAL const char *images;
    spot fixed[FIXED_SPOTS];
    int k; // of the thread's first chunk in the next tile
} patches;

#define OF_EACH_DIGIT(field)                                                                       \
    {                                                                                              \
        {args->tap0##field, args->tap1##field, args->tap2##field}, {                               \
            args->pixel0##field, args->pixel1##field, args->pixel2##field                          \
        }                                                                                          \
    }

// Takes the last digit off a pixel's or a tap's index. Two spatial axes lack the first radix.
BRZ_FN int take_digit(const brz_args *args, bool of_pixel, int digit, int *index) {
    const brz_index radices[2][3] = OF_EACH_DIGIT(), factors[2][3] = OF_EACH_DIGIT(_factor),
                    shifts[2][3] = OF_EACH_DIGIT(_shift);
    const int whole = *index, d = digit + 3 - SPATIAL;
    *index = (brz_u32)((brz_u64)(2u * whole) * (brz_u32)factors[of_pixel][d] >> 32) >>
             shifts[of_pixel][d];
    return whole - *index * (int)radices[of_pixel][d];
}

BRZ_FN bool is_outside(const brz_args *args, int axis, brz_index at) {
    const brz_index inputs[] = {INPUTS};
    return sizeof at == 4 ? (brz_u32)at >= (brz_u32)inputs[axis]
                          : (brz_u64)at >= (brz_u64)inputs[axis];
}

// An index past the end gives the first spot, which is then either not read or not used.
BRZ_FN spot spot_of(const brz_args *args, bool of_pixel, int index) {
    const brz_index strides[] = {INPUT_STRIDES}, steps[] = {WINDOW_STRIDES};
    const brz_index dilations[] = {DILATIONS}, pads[] = {PADS};
    const bool is_past =
        index >= (of_pixel == SUMS_PIXELS ? args->k : brz_dim(args, of_pixel ? BRZ_ROW : BRZ_COL));
    if (is_past) index = 0;
    spot s;
    s.taps = of_pixel || is_past ? 1u << 31 : 0;
    s.offset = s.channel = of_pixel ? 0 : take_digit(args, false, SPATIAL - 1, &index);
    BRZ_UNROLL
    for (int axis = SPATIAL - 1; axis >= 0; axis--) {
        const int digit =
            of_pixel || axis ? take_digit(args, of_pixel, axis - !of_pixel, &index) : index;
        s.at[axis] = of_pixel ? digit * steps[axis] - pads[axis] : digit * dilations[axis];
        s.offset += s.at[axis] * strides[axis];
        if (TAP_BITS && !of_pixel) s.taps |= 1u << axis * TAP_BITS << digit;
    }
    if (of_pixel) s.offset += index * args->image_stride;
    return s;
}

BRZ_FN void mark_padding(const brz_args *args, spot *pixels) {
    const brz_index dilations[] = {DILATIONS};
    BRZ_ROLLED
    for (int tap = 0; tap < args->longest_kernel; tap++) {
        BRZ_EACH(FIXED_SPOTS * SPATIAL, 1) {
            const int axis = i % SPATIAL;
            if (is_outside(args, axis, pixels[i / SPATIAL].at[axis] + tap * dilations[axis]))
                pixels[i / SPATIAL].taps |= 1u << axis * TAP_BITS << tap;
        }
    }
}

BRZ_FN patches start_patches(const brz_args *args, const work *w) {
    const int per_chunk = 16 / INPUT_BYTES;
    patches p;
    if (SUMS_PIXELS) {
        p.images = args->b + brz_byte_offset(B_TYPE, brz_offset_b(args, w->corner));
        p.fixed[0] =
            spot_of(args, false, (int)w->corner.i[BRZ_COL] + own_chunk(stored_b()) * per_chunk);
        p.k = (int)w->first_k + own_line(stored_b(), 0);
    } else {
        p.images = args->a + brz_byte_offset(A_TYPE, brz_offset_a(args, w->corner));
        BRZ_EACH(FIXED_SPOTS, 1)
        p.fixed[i] = spot_of(args, true, (int)w->corner.i[BRZ_ROW] + own_line(a_panel(0), i));
        if (TAP_BITS) mark_padding(args, p.fixed);
        p.k = (int)w->first_k + own_chunk(a_panel(0)) * per_chunk;
    }
    return p;
}

// Redirects the `i`th piece that a matrix in the patches' place would give. Padding reads as zero.
BRZ_FN piece gathered(const brz_args *args, const patches *p, int i, piece x) {
    const spot fixed = p->fixed[SUMS_PIXELS ? 0 : i];
    const spot moving =
        spot_of(args, SUMS_PIXELS, p->k + (SUMS_PIXELS ? i * line_step(stored_b()) : 0));
    if (TAP_BITS)
        x.bytes = fixed.taps & moving.taps ? 0 : 16;
    else
        BRZ_EACH(SPATIAL, 1)
    x.bytes = is_outside(args, i, fixed.at[i] + moving.at[i]) ? 0 : x.bytes;
    x.from = p->images + brz_byte_offset(A_TYPE, fixed.offset + moving.offset);
    return x;
}

// Cuts a piece of the images or of the filter at its tap's last channel.
BRZ_FN piece within_tap(const brz_args *args, const patches *p, piece x) {
    if (SUMS_PIXELS || !RAGGED) return x;
    const int bytes = ((int)args->channels - spot_of(args, false, p->k).channel) * INPUT_BYTES;
    x.bytes = bytes < x.bytes ? bytes : x.bytes;
    return x;
}
