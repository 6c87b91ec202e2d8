// Local response normalisation. Its bounds assume that k and alpha are not negative.
#include "cpu/reference/spatial.h"

// A power is within 8 units (16 roundings); a few products and quotients surround it.
enum { POWER_ROUNDINGS = 16, PRODUCT_ROUNDINGS = 12 };

static bool slides_along(const brz_lrn_desc *desc, int dim) {
    return desc->algorithm == BRZ_LRN_ACROSS_CHANNELS ? dim == 1 : dim >= 2;
}

static ref_box neighbours_of(const ref_problem *problem, const int64_t *index) {
    const brz_lrn_desc *desc = problem->desc;
    const int64_t radius = (desc->local_size - 1) / 2;
    ref_box box = ref_box_at(problem->src->tensor, index);
    for (int dim = 0; dim < box.rank; dim++)
        if (slides_along(desc, dim))
            ref_box_span(&box, problem->src->tensor, dim, index[dim] - radius, index[dim] + radius);
    return box;
}

static double scale_of(const ref_problem *problem) {
    const brz_lrn_desc *desc = problem->desc;
    double scale = desc->alpha;
    for (int dim = 0; dim < (int)problem->src->tensor->rank; dim++)
        if (slides_along(desc, dim)) scale /= desc->local_size;
    return scale;
}

// (k + scale sum(x^2))^power. Raises `roundings` to what that and its products may suffer: the
// power magnifies the error of the sum, and the logarithm that of the power itself.
static double response(const ref_problem *problem, const int64_t *index, double power,
                       double *roundings) {
    ref_terms squares = {0};
    for (ref_box box = neighbours_of(problem, index); ref_box_next(&box);) {
        const double x = ref_element(problem->src, box.at);
        ref_add_term(&squares, x * x);
    }
    const double base = ((const brz_lrn_desc *)problem->desc)->k + scale_of(problem) * squares.sum;
    const double magnified = fabs(power) * (squares.count + 5 + (base > 0 ? fabs(log(base)) : 0));
    *roundings = fmax(*roundings, magnified + POWER_ROUNDINGS + PRODUCT_ROUNDINGS);
    return pow(base, power);
}

static ref_range lrn_value(const ref_problem *problem, const int64_t *index) {
    const double beta = ((const brz_lrn_desc *)problem->desc)->beta;
    const ref_argument *diff_dst = ref_argument_in(problem, BRZ_DIFF(BRZ_DST));
    ref_terms terms = {0};
    double roundings = 0;
    ref_add_term(&terms, ref_element(diff_dst ? diff_dst : problem->src, index) *
                             response(problem, index, -beta, &roundings));
    const double factor = -2 * beta * scale_of(problem) * ref_element(problem->src, index);
    for (ref_box box = neighbours_of(problem, index); diff_dst && ref_box_next(&box);)
        ref_add_term(&terms, factor * ref_element(diff_dst, box.at) *
                                 ref_element(problem->src, box.at) *
                                 response(problem, box.at, -beta - 1, &roundings));
    return ref_sum_of_terms(terms, roundings);
}

bool ref_prepare_lrn(ref_problem *problem) {
    problem->value = lrn_value;
    problem->post_ops = ((const brz_lrn_desc *)problem->desc)->post_ops;
    return true;
}
