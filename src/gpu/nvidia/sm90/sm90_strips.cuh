// Where the pixels that sm90_halo.cu reads lie, in the images and in a stage.
//
// The images are one run of UNITs: pixels of ROW_BYTES, swizzled in a stage, or, in a stem's copy,
// 16 plain bytes. A strip is the part of that run that some taps of a tile cover. Windows may jump
// far at the end of a row or a plane, so a strip is cut there into a head and a tail.
#define UNIT (IS_STEM ? 16 : ROW_BYTES)

struct point {
    int z, y, x;
};

BRZ_FN int position_of(const brz_args *args, point p) {
    return HAS_DEPTH * p.z * (int)args->pitch_z + p.y * (int)args->pitch_y +
           p.x * (int)args->pitch_x;
}

// A tap is its distance from the window's corner.
BRZ_FN void next_row(const brz_args *args, point *tap) {
    tap->x = 0;
    tap->y += (int)args->dilation_y;
    if (!HAS_DEPTH || tap->y != (int)args->past_y) return;
    tap->y = 0;
    tap->z += (int)args->dilation_z;
}
BRZ_FN void next_tap(const brz_args *args, point *tap) {
    tap->x += (int)args->dilation_x;
    if (tap->x == (int)args->past_x) next_row(args, tap);
}

BRZ_FN bool is_inside(const brz_args *args, point corner, point tap) {
    return (!HAS_DEPTH || (brz_u32)(corner.z + tap.z) < (brz_u32)args->input_z) &&
           (brz_u32)(corner.y + tap.y) < (brz_u32)args->input_y &&
           (brz_u32)(corner.x + tap.x) < (brz_u32)args->input_x;
}

// A window's first tap.
struct origin {
    point corner;
    int position;
};

BRZ_FN origin origin_of(const brz_args *args, int pixel) {
    const int row = QUOTIENT(pixel, output_x), plane = QUOTIENT(row, output_y);
    const int image = HAS_DEPTH ? QUOTIENT(plane, output_z) : plane;
    const point corner = {
        (plane - image * (int)args->output_z) * (int)args->stride_z - (int)args->pad_z,
        (row - plane * (int)args->output_y) * (int)args->stride_y - (int)args->pad_y,
        (pixel - row * (int)args->output_x) * (int)args->stride_x - (int)args->pad_x};
    return {corner, image * (int)args->image_pitch + position_of(args, corner)};
}

struct run {
    int start, units;
};

BRZ_FN run run_of(const brz_args *args, int first_pixel, int end_pixel) {
    const int first = origin_of(args, first_pixel).position;
    const int last = origin_of(args, end_pixel - 1).position;
    return {first - (int)args->reach_back, last - first + (int)args->reach};
}

struct strip {
    run head, tail;
    int tail_pixel, tail_at; // where the tail starts, among the pixels and in the stage
};

// A tile's first strip. The others are shifts of it.
BRZ_FN strip find_strip(const brz_args *args, int tile) {
    const int first = tile * TILE_M, end = min(first + TILE_M, (int)brz_dim(args, BRZ_ROW));
    const int cut = IS_CUT ? min((QUOTIENT(first, period) + 1) * (int)args->period, end) : end;
    const run head = run_of(args, first, cut);
    return {head, cut < end ? run_of(args, cut, end) : run{}, cut,
            (head.units + BOX_PIXELS - 1) & -BOX_PIXELS};
}

BRZ_FN int offset_in(const strip &s, int pixel, int position) {
    const bool in_tail = IS_CUT && pixel >= s.tail_pixel;
    return (position - (in_tail ? s.tail.start - s.tail_at : s.head.start)) * UNIT;
}

// Returns the bytes that will arrive. What lies beyond the images is never read, and a stem leaves
// it out.
BRZ_FN int load_run(const brz_args *args, const tile_map *map, int start, int units, brz_u32 to,
                    brz_u32 barrier) {
#if IS_STEM
    const int first = max(start, 0), bytes = (min(start + units, (int)args->units) - first) * UNIT;
    if (start + units <= 0 || start >= (int)args->units || !units) return 0;
    bulk_load(to + (first - start) * UNIT, args->images + (brz_i64)first * UNIT, bytes, barrier);
    return bytes;
#else
    int pixel = 0;
    for (; pixel < units; pixel += BOX_PIXELS)
        box_load(to + pixel * UNIT, {map, 0, start + pixel, 0}, barrier, false);
    return pixel * UNIT;
#endif
}

BRZ_FN void load_strip(const brz_args *args, const tile_map *map, const strip &s, int shift,
                       int stage) {
    const brz_u32 to = stage_address(args, stage), barrier = full_barrier(stage);
    int bytes = load_run(args, map, s.head.start + shift, s.head.units, to, barrier);
    bytes +=
        load_run(args, map, s.tail.start + shift, s.tail.units, to + s.tail_at * UNIT, barrier);
    barrier_expect(barrier, bytes);
}
