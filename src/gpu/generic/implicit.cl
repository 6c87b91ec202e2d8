// The loader of an implicit product, one of whose operands is patches of images.
//
// An element lies at its pixel's place plus its tap's. One of the two is fixed for the whole tile,
// and found once. The other moves with k, as a number in mixed radix to which each step adds with
// carries, so the main loop never divides. Runs lie along the channels.
#define DIGITS (SPATIAL + 1)
#define PATCHES_ALONG_K (SUMS_PIXELS ? B_ALONG_K : A_ALONG_K)
#define ANCHORS (PATCHES_ALONG_K ? SHARE(TILE_M) / A_WIDTH : 1)

// A pixel's digits are its image and its position; a tap's, its position and its channel.
typedef struct {
    brz_index digits[DIGITS];
} counter;

// The fixed part of some elements' places.
typedef struct {
    brz_index at[SPATIAL]; // in the image
    brz_index offset;      // of the image or the channel
} anchor;

typedef struct {
    cursor a, b;
    anchor anchors[ANCHORS]; // one for each of the thread's indices along the outer axis
    counter k;
} loader;

// The first digit has none.
BRZ_FN brz_index radix(const brz_args *args, bool of_pixel, int digit) {
    const brz_index of_pixels[] = {PIXEL_RADICES}, of_taps[] = {TAP_RADICES};
    return of_pixel ? of_pixels[digit - 1] : of_taps[digit - 1];
}

BRZ_FN counter count_to(const brz_args *args, bool of_pixel, brz_index index) {
    counter c;
    BRZ_UNROLL
    for (int digit = SPATIAL; digit > 0; digit--) {
        c.digits[digit] = index % radix(args, of_pixel, digit);
        index /= radix(args, of_pixel, digit);
    }
    c.digits[0] = index;
    return c;
}

// Moves to the next k that the thread fetches.
BRZ_FN void advance(const brz_args *args, counter *k) {
    const brz_index step[] = {STEP_DIGITS};
    int carry = 0;
    BRZ_UNROLL
    for (int digit = SPATIAL; digit > 0; digit--) {
        const brz_index sum = k->digits[digit] + step[digit] + carry;
        carry = sum >= radix(args, SUMS_PIXELS, digit);
        k->digits[digit] = carry ? sum - radix(args, SUMS_PIXELS, digit) : sum;
    }
    k->digits[0] += step[0] + carry;
}

BRZ_FN brz_index coordinate(const brz_args *args, bool of_pixel, const counter *c, int axis) {
    const brz_index strides[] = {WINDOW_STRIDES}, dilations[] = {DILATIONS};
    return of_pixel ? c->digits[axis + 1] * strides[axis] : c->digits[axis] * dilations[axis];
}

BRZ_FN brz_index plane_offset(const brz_args *args, bool of_pixel, const counter *c) {
    return of_pixel ? c->digits[0] * args->image_stride : c->digits[SPATIAL] * args->channel_stride;
}

// An index past the edge repeats the last run: its sums are never stored.
BRZ_FN anchor anchor_at(const brz_args *args, const cursor *c, int width, brz_index index) {
    const brz_index pads[] = {PADS}, last = brz_dim(args, SUMS_PIXELS ? BRZ_COL : BRZ_ROW) - width;
    const counter outer = count_to(args, !SUMS_PIXELS, index < last ? index : last);
    anchor a;
    BRZ_UNROLL
    for (int axis = 0; axis < SPATIAL; axis++)
        a.at[axis] = coordinate(args, !SUMS_PIXELS, &outer, axis) - pads[axis];
    a.offset = c->offset + plane_offset(args, !SUMS_PIXELS, &outer);
    return a;
}

BRZ_FN void start_gathering(const brz_args *args, const work *w, operand o, const cursor *c,
                            loader *l) {
    const brz_index first = w->corner.i[SUMS_PIXELS ? BRZ_COL : BRZ_ROW] + c->outer;
    BRZ_UNROLL
    for (int r = 0; r < ANCHORS; r++)
        l->anchors[r] = anchor_at(args, c, o.along_k ? 1 : o.width, first + r * lines_of(o));
    l->k = count_to(args, SUMS_PIXELS, w->first_k + c->k);
}

BRZ_FN loader start_loader(const brz_args *args, const work *w) {
    loader l;
    l.a = start_a(args, w);
    l.b = start_b(args, w);
    if (SUMS_PIXELS)
        start_gathering(args, w, operand_b(), &l.b, &l);
    else
        start_gathering(args, w, operand_a(), &l.a, &l);
    return l;
}

// Whether a run lies in the image, and if so where.
BRZ_FN bool find_run(const brz_args *args, const anchor *a, const counter *k, brz_index *offset) {
    const brz_index inputs[] = {INPUTS}, strides[] = {INPUT_STRIDES};
    brz_index at[SPATIAL];
    bool inside = true;
    BRZ_UNROLL
    for (int axis = 0; axis < SPATIAL; axis++) {
        at[axis] = a->at[axis] + coordinate(args, SUMS_PIXELS, k, axis);
        inside &= at[axis] >= 0 && at[axis] < inputs[axis];
    }
    if (!inside) return false;
    *offset = a->offset + plane_offset(args, SUMS_PIXELS, k);
    BRZ_UNROLL
    for (int axis = 0; axis < SPATIAL; axis++) *offset += at[axis] * strides[axis];
    return true;
}

// As `fetch` does. The padding reads as zero.
BRZ_FN void gather(const brz_args *args, operand o, const cursor *c, loader *l, brz_index k_left,
                   float *held) {
    const int depth = k_left < TILE_K ? (int)k_left : TILE_K;
    BRZ_UNROLL
    for (int r = 0; r < SHARE(o.tile) / o.width; r++) {
        float *run = held + r * o.width;
        BRZ_UNROLL
        for (int i = 0; i < o.width; i++) run[i] = 0.0f;
        brz_index offset;
        if (c->k + (o.along_k ? 0 : r * lines_of(o)) < depth &&
            find_run(args, &l->anchors[o.along_k ? r : 0], &l->k, &offset))
            read_bits(o.type, c->base, offset, o.width, run);
        if (!o.along_k) advance(args, &l->k);
    }
    if (o.along_k) advance(args, &l->k);
}

BRZ_FN void load(const brz_args *args, loader *l, brz_index k_left, float *held_a, float *held_b) {
    if (SUMS_PIXELS) {
        fetch(operand_a(), &l->a, k_left, held_a);
        gather(args, operand_b(), &l->b, l, k_left, held_b);
    } else {
        gather(args, operand_a(), &l->a, l, k_left, held_a);
        fetch(operand_b(), &l->b, k_left, held_b);
    }
}
