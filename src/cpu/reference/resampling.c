// Resampling: a weight for each pair of an output and an input, which both passes use.
#include "cpu/reference/spatial.h"

// For each of three dims, a weight's two conversions, its reciprocal of two units (four roundings)
// and two products; and the input's conversion.
enum { LINEAR_ROUNDINGS = 3 * 8 + 1 };

// Positions are counted in units of 1 / (2 outputs), which makes them whole.
static double weight(bool is_linear, int64_t output, int64_t outputs, int64_t input,
                     int64_t inputs) {
    const int64_t unit = 2 * outputs, last = (inputs - 1) * unit;
    int64_t position = (2 * output + 1) * inputs - outputs;
    position = position < 0 ? 0 : position > last ? last : position;
    const int64_t distance = position - input * unit;
    if (!is_linear) return -outputs <= distance && distance < outputs;
    return fmax((double)(unit - (distance < 0 ? -distance : distance)) / (double)unit, 0);
}

static ref_range resampled_value(const ref_problem *problem, const int64_t *index) {
    const brz_resampling_desc *desc = problem->desc;
    const bool is_linear = desc->algorithm == BRZ_RESAMPLE_LINEAR, backward = desc->diff_dst;
    const ref_argument *read = ref_argument_in(problem, backward ? BRZ_DIFF(BRZ_DST) : BRZ_SRC);
    const int64_t *reads = read->tensor->dims, *writes = problem->dst->tensor->dims;

    ref_box near = ref_box_at(read->tensor, index);
    for (int dim = 2; dim < near.rank; dim++) {
        const int64_t middle = (2 * index[dim] + 1) * reads[dim] / (2 * writes[dim]);
        const int64_t reach = backward ? reads[dim] / writes[dim] + 2 : 1;
        ref_box_span(&near, read->tensor, dim, middle - reach, middle + reach);
    }
    ref_terms terms = {0};
    while (ref_box_next(&near)) {
        double product = 1;
        for (int dim = 2; dim < near.rank && product != 0; dim++)
            product *= backward
                           ? weight(is_linear, near.at[dim], reads[dim], index[dim], writes[dim])
                           : weight(is_linear, index[dim], writes[dim], near.at[dim], reads[dim]);
        if (product != 0) ref_add_term(&terms, product * ref_element(read, near.at));
    }
    return ref_sum_of_terms(terms, is_linear ? LINEAR_ROUNDINGS : read->tensor->dtype == BRZ_S32);
}

bool ref_prepare_resampling(ref_problem *problem) {
    problem->value = resampled_value;
    problem->post_ops = ((const brz_resampling_desc *)problem->desc)->post_ops;
    return true;
}
