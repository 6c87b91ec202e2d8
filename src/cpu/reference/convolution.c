// Convolution, deconvolution and inner product, in every direction. Each ties three tensors: the
// image that the window covers, the weights, and the image of the window's positions. An element of
// one is a sum of dot products, over copies of the other two with the summed dim contiguous.
#include <stdlib.h>

#include "cpu/reference/spatial.h"

enum { COVERED, WEIGHTS, POSITIONS, SIDES, PARALLEL_ELEMENTS = 1 << 18 };

// An image is [batch][channel][space]. Weights are [dst's channel][src's within a group][space].
typedef struct side {
    const ref_argument *argument;
    int64_t dims[2], space[BRZ_MAX_SPATIAL], volume;
    int inner;      // which of the two dims is contiguous in `values`, after the other and space
    double *values; // less their zero points; NULL for the side that is written
    bool scaled;    // the values have their scales, since those vary within a sum
} side;

typedef struct convolution {
    side sides[SIDES];
    bool transposed, has_groups_dim;
    int written;
    int64_t groups;
    brz_window window;
    brz_math math;
    double room[];
} convolution;

static int64_t or_one(int64_t value) { return value ? value : 1; }

static const ref_argument *either(const ref_problem *problem, brz_slot slot) {
    const ref_argument *argument = ref_argument_in(problem, slot);
    return argument ? argument : ref_argument_in(problem, BRZ_DIFF(slot));
}

// Spatial dims that a tensor lacks come last, with size 1.
static side side_of(const ref_argument *argument, bool has_groups_dim) {
    const int64_t *dims = argument->tensor->dims + has_groups_dim;
    const int rank = (int)argument->tensor->rank - has_groups_dim;
    side s = {argument, {has_groups_dim ? dims[-1] * dims[0] : dims[0], dims[1]}, .volume = 1};
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        s.space[i] = 2 + i < rank ? dims[2 + i] : 1;
        s.volume *= s.space[i];
    }
    return s;
}

static int64_t count_of(const side *s) { return s->dims[0] * s->dims[1] * s->volume; }

static double factor_at(const ref_argument *factors, const ref_argument *owner,
                        const int64_t *index) {
    int64_t group[BRZ_MAX_RANK] = {0};
    for (uint32_t dim = 0; dim < factors->tensor->rank; dim++)
        if (factors->tensor->dims[dim] > 1)
            group[dim] = index[dim] / (owner->tensor->dims[dim] / factors->tensor->dims[dim]);
    return ref_element(factors, group);
}

static double value_at(const side *s, const int64_t *index) {
    const ref_argument *a = s->argument;
    const double zero_point = a->zero_points ? factor_at(a->zero_points, a, index) : 0;
    return (ref_element(a, index) - zero_point) * (s->scaled ? factor_at(a->scales, a, index) : 1);
}

static void copy_side(side *s, bool has_groups_dim) {
    const brz_tensor *tensor = s->argument->tensor;
    const int outer = !s->inner;
    for (uint32_t dim = 1 + has_groups_dim; dim < tensor->rank && s->argument->scales; dim++)
        s->scaled |= s->argument->scales->tensor->dims[dim] > 1;
    const int64_t length = s->dims[s->inner];
#pragma omp parallel for if (count_of(s) > PARALLEL_ELEMENTS)
    for (int64_t line = 0; line < s->dims[outer] * s->volume; line++) {
        int64_t index[BRZ_MAX_RANK] = {0}, *at = index + has_groups_dim, rest = line;
        for (int i = BRZ_MAX_SPATIAL - 1; i >= 0; rest /= s->space[i--])
            at[2 + i] = rest % s->space[i];
        for (int64_t k = 0; k < length; k++) {
            at[outer] = rest, at[s->inner] = k;
            if (has_groups_dim) index[0] = at[0] / tensor->dims[1], at[0] %= tensor->dims[1];
            s->values[line * length + k] = value_at(s, index);
        }
    }
}

// The run along the inner dim at one index of the other, and one place in space.
static const double *line_at(const side *s, int64_t outer, const int64_t *place) {
    int64_t line = outer;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) line = line * s->space[i] + place[i];
    return s->values + line * s->dims[s->inner];
}

static void add_products(ref_terms *terms, const double *a, const double *b, int64_t count) {
    double sum = 0, magnitude = 0;
#pragma omp simd reduction(+ : sum, magnitude)
    for (int64_t k = 0; k < count; k++) {
        sum += a[k] * b[k];
        magnitude += fabs(a[k] * b[k]);
    }
    terms->sum += sum, terms->magnitude += magnitude, terms->count += (double)count;
}

static ref_box all_of(const side *s) {
    return (ref_box){BRZ_MAX_SPATIAL, .last = {s->space[0] - 1, s->space[1] - 1, s->space[2] - 1}};
}

// Where a tap of the window at `position` lies; false in the padding.
static bool find_covered(const convolution *c, const int64_t *position, const int64_t *tap,
                         int64_t *covered) {
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        covered[i] = position[i] * or_one(c->window.strides[i]) +
                     tap[i] * or_one(c->window.dilations[i]) - c->window.pad_before[i];
        if (covered[i] < 0 || covered[i] >= c->sides[COVERED].space[i]) return false;
    }
    return true;
}

// The position at which a tap lies on `covered`; false if there is none.
static bool find_position(const convolution *c, const int64_t *covered, const int64_t *tap,
                          int64_t *position) {
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++) {
        const int64_t stride = or_one(c->window.strides[i]);
        const int64_t start =
            covered[i] + c->window.pad_before[i] - tap[i] * or_one(c->window.dilations[i]);
        position[i] = start / stride;
        if (start < 0 || start % stride || position[i] >= c->sides[POSITIONS].space[i])
            return false;
    }
    return true;
}

// An element of either image: over the taps, and the other image's channels in the same group.
static ref_terms image_terms(const convolution *c, const int64_t *index, const int64_t *place) {
    const side *image = &c->sides[COVERED + POSITIONS - c->written], *weights = &c->sides[WEIGHTS];
    const int64_t width = c->sides[c->written].dims[1] / c->groups, group = index[1] / width;
    const int64_t depth = image->dims[1] / c->groups;
    const bool of_dst = weights->inner == 1;
    ref_terms terms = {0};
    int64_t other[BRZ_MAX_SPATIAL];
    for (ref_box taps = all_of(weights); ref_box_next(&taps);) {
        if (!(c->written == POSITIONS ? find_covered : find_position)(c, place, taps.at, other))
            continue;
        const double *filter = of_dst ? line_at(weights, index[1], taps.at)
                                      : line_at(weights, index[1] % width, taps.at) + group * depth;
        add_products(&terms, line_at(image, index[0], other) + group * depth, filter, depth);
    }
    return terms;
}

// A weight: over the positions, and the batch.
static ref_terms weight_terms(const convolution *c, const int64_t *channels, const int64_t *tap) {
    const side *covered = &c->sides[COVERED], *positions = &c->sides[POSITIONS];
    const int64_t *dims = c->sides[WEIGHTS].dims, group = channels[0] / (dims[0] / c->groups);
    const int64_t of_dst = channels[0], of_src = group * dims[1] + channels[1];
    ref_terms terms = {0};
    int64_t place[BRZ_MAX_SPATIAL];
    for (ref_box box = all_of(positions); ref_box_next(&box);)
        if (find_covered(c, box.at, tap, place))
            add_products(&terms, line_at(covered, c->transposed ? of_dst : of_src, place),
                         line_at(positions, c->transposed ? of_src : of_dst, box.at),
                         covered->dims[0]);
    return terms;
}

// The unit roundoff of the least exact arithmetic that the descriptor allows.
static double roundoff(const ref_problem *problem) {
    const convolution *c = problem->state;
    bool has_f32 = false, is_whole = true;
    for (const side *s = c->sides; s < c->sides + SIDES; s++) {
        if (!s->values) continue;
        const ref_argument *zero_points = s->argument->zero_points;
        has_f32 |= s->argument->tensor->dtype == BRZ_F32 || s->scaled || zero_points;
        is_whole &= (problem->exact_sums || ref_is_integer(s->argument->tensor->dtype)) &&
                    !s->scaled && (!zero_points || ref_is_integer(zero_points->tensor->dtype));
    }
    if (is_whole) return 0;
    if (!has_f32 || c->math == BRZ_MATH_STRICT) return 0x1p-24;
    return c->math == BRZ_MATH_TF32 || c->math == BRZ_MATH_F16 ? 0x1p-11 : 0x1p-8;
}

// Applies a scale that a sum's terms share: src's for an image, or the weights' for a channel.
static ref_range scale_sum(ref_range sum, const side *s, int64_t first, bool has_groups_dim) {
    const ref_argument *a = s->argument;
    if (!a->scales || s->scaled || !count_of(s)) return sum;
    int64_t index[BRZ_MAX_RANK] = {first};
    if (has_groups_dim) index[0] /= a->tensor->dims[1], index[1] = first % a->tensor->dims[1];
    const ref_range scale = ref_in_f32(ref_exactly(factor_at(a->scales, a, index)));
    return ref_pairwise(BRZ_MUL, ref_in_f32(sum), scale);
}

static ref_range value(const ref_problem *problem, const int64_t *index) {
    const convolution *c = problem->state;
    const brz_tensor *result = problem->dst->tensor;
    const int skipped = c->written == WEIGHTS && c->has_groups_dim;
    int64_t place[BRZ_MAX_SPATIAL] = {0}, lead[2] = {index[skipped], index[skipped + 1]};
    if (skipped) lead[0] += index[0] * result->dims[1];
    for (int dim = 2 + skipped; dim < (int)result->rank; dim++)
        place[dim - 2 - skipped] = index[dim];

    const ref_terms terms = (c->written == WEIGHTS ? weight_terms : image_terms)(c, lead, place);
    ref_range sum = ref_sum_of_products(problem, terms.sum, terms.magnitude, (int64_t)terms.count,
                                        roundoff(problem));
    sum = scale_sum(sum, &c->sides[c->transposed ? POSITIONS : COVERED], index[0], false);
    sum = scale_sum(sum, &c->sides[WEIGHTS], index[1], c->has_groups_dim);
    if (!problem->bias) return sum;
    return ref_pairwise(BRZ_ADD, ref_in_f32(sum), ref_input(problem->bias, index + 1));
}

static ref_range bias_gradient(const ref_problem *problem, brz_slot slot, const int64_t *index) {
    (void)slot;
    const convolution *c = problem->state;
    const side *diff_dst = &c->sides[c->transposed ? COVERED : POSITIONS];
    const int64_t count = diff_dst->dims[0] * diff_dst->volume;
    ref_terms terms = {0};
    for (int64_t i = 0; i < count; i++)
        ref_add_term(&terms, diff_dst->values[index[0] * count + i]);
    return ref_sum_of_products(problem, terms.sum, terms.magnitude, count, 0x1p-24);
}

static bool prepare(ref_problem *problem, convolution c) {
    const ref_argument *src = either(problem, BRZ_SRC), *dst = either(problem, BRZ_DST);
    const ref_argument *weights = either(problem, BRZ_WEIGHTS);
    c.has_groups_dim = weights->tensor->rank > src->tensor->rank;
    c.groups = c.has_groups_dim ? weights->tensor->dims[0] : or_one(c.groups);
    c.sides[COVERED] = side_of(c.transposed ? dst : src, false);
    c.sides[WEIGHTS] = side_of(weights, c.has_groups_dim);
    c.sides[POSITIONS] = side_of(c.transposed ? src : dst, false);
    int64_t count = 0;
    for (int i = 0; i < SIDES; i++) {
        c.sides[i].inner = i == WEIGHTS ? problem->dst == dst : problem->dst != weights;
        if (c.sides[i].argument == problem->dst)
            c.written = i;
        else
            count += count_of(&c.sides[i]);
    }
    convolution *state = malloc(sizeof c + (size_t)count * sizeof(double));
    if (!state) return false;
    *state = c;
    double *room = state->room;
    for (int i = 0; i < SIDES; i++) {
        if (i == c.written) continue;
        state->sides[i].values = room;
        room += count_of(&c.sides[i]);
        copy_side(&state->sides[i], i == WEIGHTS && c.has_groups_dim);
    }
    problem->state = state;
    problem->value = value;
    problem->side_value = bias_gradient;
    return true;
}

static bool prepare_windowed(ref_problem *problem, bool transposed) {
    const brz_convolution_desc *desc = problem->desc;
    problem->post_ops = desc->post_ops;
    return prepare(problem, (convolution){.transposed = transposed,
                                          .groups = desc->groups,
                                          .window = desc->window,
                                          .math = desc->math});
}

bool ref_prepare_convolution(ref_problem *problem) { return prepare_windowed(problem, false); }

bool ref_prepare_deconvolution(ref_problem *problem) { return prepare_windowed(problem, true); }

// Its window has one position, and covers the image.
bool ref_prepare_inner_product(ref_problem *problem) {
    const brz_inner_product_desc *desc = problem->desc;
    problem->post_ops = desc->post_ops;
    return prepare(problem, (convolution){.math = desc->math});
}
