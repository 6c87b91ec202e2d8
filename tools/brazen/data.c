#include "data.h"

#include <math.h>

#include "cpu/reference/elements.h"
#include "support.h"

enum { RUN_LENGTH = 1024 };

// Visits up to RUN_LENGTH elements along `inner`, from `index` on.
static void visit_run(const brz_tensor *tensor, int inner, int64_t *index, element_fn visit,
                      void *context) {
    int64_t start = 0;
    bool is_padding = false;
    for (int dim = 0; dim < (int)tensor->rank; dim++) {
        if (dim == inner) continue;
        start += ref_dim_offset(tensor, dim, index[dim]);
        is_padding |= index[dim] >= tensor->dims[dim];
    }
    const int64_t end = brz_lesser(index[inner] + RUN_LENGTH, ref_padded_dim(tensor, inner));
    for (int64_t at = index[inner]; at < end; at++) {
        const int64_t offset =
            tensor->block_count ? ref_dim_offset(tensor, inner, at) : at * tensor->strides[inner];
        index[inner] = at;
        visit(index, start + offset, is_padding || at >= tensor->dims[inner], context);
    }
}

void for_each_element(const brz_tensor *tensor, element_fn visit, void *context) {
    const int rank = (int)tensor->rank;
    int64_t extents[BRZ_MAX_RANK] = {0}, runs = 1;
    int inner = 0; // the dim that is nearest to contiguous
    for (int dim = 0; dim < rank; dim++) {
        extents[dim] = ref_padded_dim(tensor, dim);
        if (extents[dim] > 1 && (extents[inner] <= 1 ||
                                 ref_dim_offset(tensor, dim, 1) < ref_dim_offset(tensor, inner, 1)))
            inner = dim;
    }
    extents[inner] = brz_ceil_div(extents[inner], RUN_LENGTH);
    for (int dim = 0; dim < rank; dim++) runs *= extents[dim];

#pragma omp parallel for if (element_count(tensor) > PARALLEL_ELEMENTS)
    for (int64_t run = 0; run < runs; run++) {
        int64_t index[BRZ_MAX_RANK] = {0}, rest = run;
        for (int dim = rank - 1; dim >= 0; dim--) {
            index[dim] = rest % extents[dim];
            rest /= extents[dim];
        }
        index[inner] *= RUN_LENGTH;
        visit_run(tensor, inner, index, visit, context);
    }
}

typedef struct filling {
    void *data;
    brz_dtype dtype;
    uint64_t seed;
    double (*draw)(const struct filling *f, uint64_t bits);
    double scale, middle;
    bool has_specials, keeps_padding;
} filling;

static bool is_unsigned(const filling *f) { return ref_lowest(f->dtype) >= 0; }

// In [-1, 1). It leaves the low bits for other choices.
static double uniform(uint64_t bits) { return (double)(bits >> 32) * 0x1p-31 - 1; }

static double draw_uniform(const filling *f, uint64_t bits) {
    return f->middle + f->scale * uniform(bits);
}

static double draw_bytes(const filling *f, uint64_t bits) {
    if (brz_dtype_is_nibble(f->dtype)) return (double)(bits & 15) + ref_lowest(f->dtype);
    return f->dtype == BRZ_U8 ? (double)(bits & 255) : (double)(bits & 255) - 128;
}

// Never zero, so that every term of a sum counts.
static double draw_small_integer(const filling *f, uint64_t bits) {
    static const double values[] = {1, 2, -1, -2};
    return values[bits & (is_unsigned(f) ? 1 : 3)];
}

// Scales that leave the sums of small integers exact.
static double draw_power_of_two(const filling *f, uint64_t bits) {
    (void)f;
    return ldexp(1, (int)(bits % 3) - 1);
}

// Never 0 or 1, with which a step would hide its input or itself.
static double draw_scalar(const filling *f, uint64_t bits) {
    return (bits & 1 && !is_unsigned(f) ? -2.5 : 2.5) + uniform(bits);
}

static double draw_condition(const filling *f, uint64_t bits) {
    return bits & 4 ? draw_small_integer(f, bits) : 0;
}

// Halves make ties and equal pairs; the wide values reach saturation and the functions' tails.
static double draw_mixture(const filling *f, uint64_t bits) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, -0.0};
    const double x = is_unsigned(f) ? fabs(uniform(bits)) : uniform(bits);
    if (f->has_specials && (bits >> 8 & 31) == 0) return specials[bits & 3];
    if (f->has_specials && (bits >> 8 & 31) == 1) return ldexp(x, (int)(bits & 63) - 30);
    switch (bits & 7) {
    case 0:
    case 1: return rint(6 * x) / 2;
    case 2: return f->scale * x;
    case 3: return sqrt(f->scale) * x;
    default: return 3 * x;
    }
}

static void fill_element(const int64_t *index, int64_t offset, bool is_padding, void *context) {
    (void)index;
    const filling *f = context;
    if (is_padding && f->keeps_padding) return;
    ref_store(f->dtype, f->data, offset,
              is_padding ? 0 : f->draw(f, random_bits(f->seed, (uint64_t)offset)));
}

static void choose_factors(const problem *p, role use, data_kind kind, filling *f) {
    // With src in [-2, 2), this gives the sums a deviation of 2; more, if they become integers.
    const double spread = ref_is_integer(p->operands[0].actual.dtype) ? 48 : 3;
    f->scale = use == ROLE_FACTOR ? 2 : spread / sqrt((double)brz_greater(p->depth, 1));
    if (f->dtype == BRZ_F4_E2M1) f->scale = ref_highest(f->dtype); // else nearly all would be zero
    f->draw = kind == DATA_INTEGERS      ? draw_small_integer
              : ref_is_integer(f->dtype) ? draw_bytes
                                         : draw_uniform;
}

// The type in which a sum step reads dst.
static brz_dtype old_dst_type(const problem *p) {
    for (int i = 0; i < p->step_count; i++)
        if (p->steps[i].algorithm == BRZ_SUM && p->steps[i].dtype) return p->steps[i].dtype;
    return p->operands[0].actual.dtype;
}

void fill_operand(const problem *p, const operand *o, data_kind kind, uint64_t seed, void *data) {
    if (p->in_place && o == &p->operands[0]) o = &p->operands[1];
    filling f = {.data = data,
                 .dtype = o->actual.dtype,
                 .seed = random_bits(seed, o->slot),
                 .draw = kind == DATA_TIMING ? draw_uniform : draw_mixture,
                 .scale = 4};
    switch (o->role) {
    case ROLE_VALUES:
        if (kind == DATA_TIMING) break;
        f.scale = 300;
        // A broadcast NaN would hide a whole row of results.
        f.has_specials = element_count(&o->actual) == element_count(&p->operands[0].actual);
        break;
    case ROLE_FACTOR:
    case ROLE_WEIGHTS: choose_factors(p, o->role, kind, &f); break;
    case ROLE_OPERAND:
        if (element_count(&o->actual) == 1) f.draw = draw_scalar;
        break;
    case ROLE_CONDITION: f.draw = draw_condition; break;
    case ROLE_SIDE_OUTPUT:
    case ROLE_RANGE:
        if (is_output(o) && o->low == o->high) return;
        f.keeps_padding = is_output(o);
        f.draw = kind == DATA_INTEGERS && o->slot & BRZ_SCALES(0) && o->low < o->high
                     ? draw_power_of_two
                     : draw_uniform;
        f.middle = (o->low + o->high) / 2;
        f.scale = (o->high - o->low) / 2;
        break;
    case ROLE_OUTPUT:
        if (o->slot != BRZ_DST || !problem_reads_dst(p)) return;
        f.dtype = old_dst_type(p);
        f.keeps_padding = true;
        break;
    }
    for_each_element(&o->actual, fill_element, &f);
    if (p->shape_data && !is_output(o)) p->shape_data(p, o, kind == DATA_TIMING, data);
}
