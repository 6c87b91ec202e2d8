#include "cpu/implicit_boxes.h"

int64_t brz_digits_product(const int64_t digits[BRZ_PATCH_DIGITS]) {
    int64_t product = 1;
    for (int j = 0; j < BRZ_PATCH_DIGITS; j++) product *= digits[j];
    return product;
}

int64_t brz_side_boxes(const brz_side *side) {
    int64_t boxes = 1;
    for (int j = 0; j < BRZ_PATCH_DIGITS; j++)
        boxes *= brz_ceil_div(side->size[j], side->extent[j]);
    return boxes;
}

brz_box brz_side_box(const brz_side *side, int64_t index) {
    brz_box box = {0};
    for (int j = BRZ_PATCH_DIGITS - 1; j >= 0; j--) {
        if (side->extent[j] < side->size[j]) {
            const int64_t boxes = brz_ceil_div(side->size[j], side->extent[j]);
            box.first[j] = index % boxes * side->extent[j];
            index /= boxes;
        }
        box.count[j] = brz_lesser(side->extent[j], side->size[j] - box.first[j]);
    }
    return box;
}

brz_ruler brz_dense_ruler(const int64_t sizes[BRZ_PATCH_DIGITS], const int64_t *first,
                          int64_t unit) {
    brz_ruler ruler = {0};
    for (int j = BRZ_PATCH_DIGITS - 1; j >= 0; unit *= sizes[j--]) {
        ruler.strides[j] = unit;
        if (first) ruler.origin -= first[j] * unit;
    }
    return ruler;
}

int64_t brz_ruler_at(const brz_ruler *ruler, const int64_t at[BRZ_PATCH_DIGITS]) {
    int64_t offset = ruler->origin;
    for (int j = 0; j < BRZ_PATCH_DIGITS; j++) offset += at[j] * ruler->strides[j];
    return offset;
}

int brz_box_run(const brz_side *side, const brz_box *box) {
    int64_t run = 1;
    for (int j = BRZ_PATCH_DIGITS - 1; j >= 0; j--) {
        run *= box->count[j];
        if (box->count[j] < side->size[j]) break;
    }
    return (int)run;
}

int64_t brz_box_element(const brz_side *side, const brz_box *box, int64_t index) {
    int64_t element = 0, stride = 1;
    for (int j = BRZ_PATCH_DIGITS - 1; j >= 0; stride *= side->size[j--]) {
        element += box->first[j] * stride;
        if (!index || box->count[j] == 1) continue;
        element += index % box->count[j] * stride;
        index /= box->count[j];
    }
    return element;
}

typedef struct span {
    int64_t first, last;
} span;

// What a box adds to the place that is read along digit j. Steps may be negative.
static span span_of(const brz_side *side, const brz_box *box, int j) {
    const int64_t from = box->first[j] * side->step[j];
    const int64_t to = from + (box->count[j] - 1) * side->step[j];
    return (span){brz_lesser(from, to), brz_greater(from, to)};
}

brz_box brz_boxes_reach(const brz_geometry *g, const brz_box *rows, const brz_box *k) {
    brz_box reach;
    for (int j = 0; j < BRZ_PATCH_DIGITS; j++) {
        const span down = span_of(&g->rows, rows, j), across = span_of(&g->k, k, j);
        const int64_t end = brz_lesser(down.last + across.last - g->pad[j] + 1, g->input[j]);
        reach.first[j] = brz_greater(down.first + across.first - g->pad[j], 0);
        reach.count[j] = brz_greater(end - reach.first[j], 0);
    }
    return reach;
}

typedef struct zoning {
    const brz_geometry *geometry;
    const brz_box *all_rows, *all_k;
    brz_box rows, k; // of the zone
    brz_zone_fn take;
    void *context;
} zoning;

// The indices of k at which `row` finds the images along digit j.
static span inside(const zoning *z, int j, int64_t row) {
    const brz_geometry *g = z->geometry;
    const int64_t base = row * g->rows.step[j] - g->pad[j], step = g->k.step[j];
    const uint64_t input = (uint64_t)g->input[j];
    span k = {z->all_k->first[j], z->all_k->first[j] + z->all_k->count[j] - 1};
    while (k.first <= k.last && (uint64_t)(base + k.first * step) >= input) k.first++;
    while (k.first <= k.last && (uint64_t)(base + k.last * step) >= input) k.last--;
    return k;
}

static bool are_equal(span a, span b) { return a.first == b.first && a.last == b.last; }

// Both ends of a span move one way as the row grows, so the rows that share one are neighbours, and
// bisection finds the last. Empty spans may lie on both sides of the images.
static int64_t end_of_zone(const zoning *z, int j, int64_t row, int64_t end, span k) {
    int64_t next = row + 1;
    for (int64_t leap = k.first <= k.last ? end - next : 1; leap && next < end;) {
        if (next + leap <= end && are_equal(inside(z, j, next + leap - 1), k))
            next += leap;
        else
            leap /= 2;
    }
    return next;
}

static void cut_zones(zoning *z, int j) {
    if (j == BRZ_PATCH_DIGITS) {
        z->take(z->context, &z->rows, &z->k);
        return;
    }
    const int64_t end = z->all_rows->first[j] + z->all_rows->count[j];
    for (int64_t row = z->all_rows->first[j], next; row < end; row = next) {
        const span k = inside(z, j, row);
        next = end_of_zone(z, j, row, end, k);
        z->rows.first[j] = row, z->rows.count[j] = next - row;
        z->k.first[j] = k.first, z->k.count[j] = k.last + 1 - k.first;
        cut_zones(z, j + 1);
    }
}

void brz_for_each_zone(const brz_geometry *geometry, const brz_box *rows, const brz_box *k,
                       brz_zone_fn take, void *context) {
    cut_zones(
        &(zoning){
            .geometry = geometry, .all_rows = rows, .all_k = k, .take = take, .context = context},
        0);
}

int brz_list_starts(const int64_t counts[BRZ_PATCH_DIGITS], const brz_start steps[BRZ_PATCH_DIGITS],
                    brz_start first, brz_start *list) {
    int64_t length = 1;
    list[0] = first;
    for (int j = BRZ_PATCH_DIGITS - 1; j >= 0; length *= counts[j--]) {
        for (int64_t done = 1; done < counts[j]; done *= 2) {
            const brz_start moved = {done * steps[j].image, done * steps[j].other};
            brz_start *to = list + done * length;
            for (int64_t i = 0, added = brz_lesser(done, counts[j] - done) * length; i < added; i++)
                to[i] = (brz_start){list[i].image + moved.image, list[i].other + moved.other};
        }
    }
    return (int)length;
}
