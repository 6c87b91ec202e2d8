// The loaders for a convolution. In im2col mode the copy engine walks a window over the images: one
// load brings TILE_K channels of one tap, for a run of pixels that may cross rows and images.
// Padding, and channels beyond the last, arrive as zeros. Spatial axis 0 is the innermost.
#define ALONG(axis, name)                                                                          \
    (int)((axis) == 0 ? args->name##0 : (axis) == 1 ? args->name##1 : args->name##2)
#define GROUP_AXIS (SLICED ? 1 : 0)

struct pixel {
    int corner[3], image; // of its window
};
struct tap {
    int index[3], channel;
};

BRZ_FN pixel find_pixel(const brz_args *args, const brz_coord &at, brz_u32 number) {
    pixel p = {};
    BRZ_UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        const brz_u32 positions = ALONG(axis, positions);
        p.corner[axis] = ALONG(axis, lower) + (int)(number % positions) * ALONG(axis, stride);
        number /= positions;
    }
    p.image = number + (int)at.i[GROUP_AXIS] * (int)args->group_images;
    return p;
}

// Each tap has `chunks` chunks of TILE_K channels.
BRZ_FN tap find_tap(const brz_args *args, brz_u32 chunk) {
    tap t = {{}, (int)(chunk % (brz_u32)args->chunks) * TILE_K};
    brz_u32 number = chunk / (brz_u32)args->chunks;
    BRZ_UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        t.index[axis] = number % (brz_u32)ALONG(axis, kernel);
        number /= (brz_u32)ALONG(axis, kernel);
    }
    return t;
}

#if SPATIAL_AXES == 1
#define PATCH_RANK "3d"
#define PATCH " [%0], [%1, {%3, %4, %7}], [%2], {%8}"
#elif SPATIAL_AXES == 2
#define PATCH_RANK "4d"
#define PATCH " [%0], [%1, {%3, %4, %5, %7}], [%2], {%8, %9}"
#else
#define PATCH_RANK "5d"
#define PATCH " [%0], [%1, {%3, %4, %5, %6, %7}], [%2], {%8, %9, %10}"
#endif
#define LOAD_PATCH                                                                                 \
    "cp.async.bulk.tensor." PATCH_RANK ".shared::cluster.global.im2col.mbarrier::complete_tx::"    \
    "bytes"
#define PATCH_OPERANDS                                                                             \
    "r"(to), "l"(map), "r"(barrier), "r"(channel), "r"(p.corner[0]), "r"(p.corner[1]),             \
        "r"(p.corner[2]), "r"(p.image), "h"(offsets[0]), "h"(offsets[1]), "h"(offsets[2])

BRZ_FN void load_patch(const brz_args *args, const tile_map *map, const brz_coord &at,
                       const pixel &p, const tap &t, brz_u32 to, brz_u32 barrier, route way) {
    const int channel = t.channel + (int)at.i[GROUP_AXIS] * (int)args->group_channels;
    unsigned short offsets[3];
    BRZ_UNROLL
    for (int axis = 0; axis < 3; axis++)
        offsets[axis] = ALONG(axis, first_offset) + t.index[axis] * ALONG(axis, dilation);
    if (way == FOR_BOTH)
        asm volatile(LOAD_PATCH ".multicast::cluster" PATCH ", %11;" ::PATCH_OPERANDS,
                     "h"((unsigned short)3)
                     : "memory");
    else if (way == FOR_ITSELF)
        asm volatile(LOAD_PATCH PATCH ";" ::PATCH_OPERANDS : "memory");
}

#if A_IS_PATCHES
// A tile's pixels stay, and K runs over the taps. B has a matrix for each tap. Zeros are slow to
// arrive, so a tap's last chunk may start OVERLAP pieces of 32 bytes early, which are not
// multiplied.
#define TAP_AXIS 1

struct loader {
    pixel first;
    tap now;
    int tap_number;
};

BRZ_FN loader start_loading(const brz_args *args, const brz_coord &at, int first_step) {
    return {find_pixel(args, at, at.i[BRZ_ROW]), find_tap(args, first_step),
            first_step / (int)args->chunks};
}

BRZ_FN void load_step(const brz_args *args, const tile_maps &maps, brz_coord at, const loader &from,
                      int stage, route of_a, route of_b) {
    at.i[TAP_AXIS] = from.tap_number;
    tap now = from.now;
    if (OVERLAP && now.channel == ((int)args->chunks - 1) * TILE_K)
        now.channel -= OVERLAP * TILE_K / 4;
    load_b(args, maps, at, now.channel, stage, of_b);
    load_patch(args, maps.a, at, from.first, now, stage_address(args, stage), full_barrier(stage),
               of_a);
}

BRZ_FN void next_step(const brz_args *args, loader *from) {
    tap *t = &from->now;
    if ((t->channel += TILE_K) < (int)args->chunks * TILE_K) return;
    t->channel = 0;
    from->tap_number++;
    BRZ_UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        if (++t->index[axis] < ALONG(axis, kernel)) return;
        t->index[axis] = 0;
    }
}

#else
// The weights' gradient: each slab of a tile's columns keeps its tap, and K runs over the pixels.
#define SLABS (TILE_N / 64)

struct loader {
    tap taps[SLABS];
    int k;
};

BRZ_FN loader start_loading(const brz_args *args, const brz_coord &at, int first_step) {
    loader from;
    BRZ_UNROLL
    for (int slab = 0; slab < SLABS; slab++)
        from.taps[slab] = find_tap(args, (brz_u32)at.i[BRZ_COL] / 64 + slab);
    from.k = first_step * TILE_K;
    return from;
}

BRZ_FN void load_step(const brz_args *args, const tile_maps &maps, const brz_coord &at,
                      const loader &from, int stage, route of_a, route of_b) {
    const pixel first = find_pixel(args, at, from.k);
    const brz_u32 to = stage_address(args, stage) + b_offset(args);
    BRZ_UNROLL
    for (int slab = 0; slab < SLABS; slab++)
        if (at.i[BRZ_COL] + 64 * slab < brz_dim(args, BRZ_COL))
            load_patch(args, maps.b, at, first, from.taps[slab], to + slab * SLAB_BYTES,
                       full_barrier(stage), of_b);
    load_a(args, maps, at, from.k, stage, of_a);
}

BRZ_FN void next_step(const brz_args *args, loader *from) { from->k += TILE_K; }
#endif
