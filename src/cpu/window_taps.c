#include "cpu/window_taps.h"

#include <stdlib.h>

// The taps of an output's window that are inside the input.
static brz_interval taps_inside(const brz_window_axis *a, int64_t output) {
    const int64_t start = output * a->stride - a->pad;
    if (a->dilation == 1) // this runs for every row, and divisions are slow
        return (brz_interval){brz_greater(-start, 0), brz_lesser(a->input - start, a->kernel)};
    return (brz_interval){
        brz_ceil_div(brz_greater(-start, 0), a->dilation),
        brz_lesser(brz_ceil_div(brz_greater(a->input - start, 0), a->dilation), a->kernel)};
}

// Where an output samples the input, in units of 1 / (2 outputs).
static int64_t position_of(const brz_window_axis *a, int64_t output) {
    return brz_lesser(brz_greater((2 * output + 1) * a->input - a->output, 0),
                      (a->input - 1) * 2 * a->output);
}

// The first output that samples at or past `halves` / 2 - 1 / 2.
static int64_t output_from(const brz_window_axis *a, int64_t halves) {
    return brz_lesser((halves * a->output + a->input - 1) / (2 * a->input), a->output);
}

static brz_interval inputs_of(brz_window_form form, const brz_window_axis *a, int64_t output) {
    const int64_t unit = 2 * a->output;
    if (form == BRZ_WINDOW_LINEAR) {
        const int64_t position = position_of(a, output);
        return (brz_interval){position / unit, brz_ceil_div(position, unit) + 1};
    }
    if (form == BRZ_WINDOW_NEAREST) {
        const int64_t nearest = (2 * output + 1) * a->input / unit;
        return (brz_interval){nearest, nearest + 1};
    }
    const int64_t start = output * a->stride - a->pad;
    return (brz_interval){brz_greater(start, 0),
                          brz_lesser(start + brz_window_extent(a), a->input)};
}

static brz_interval outputs_of(brz_window_form form, const brz_window_axis *a, int64_t input) {
    if (form == BRZ_WINDOW_NEAREST)
        return (brz_interval){output_from(a, 2 * input), output_from(a, 2 * input + 2)};
    if (form == BRZ_WINDOW_LINEAR)
        return (brz_interval){brz_greater((2 * input - 1) * a->output + a->input, 0) /
                                  (2 * a->input),
                              output_from(a, 2 * input + 3)};
    const int64_t padded = input + a->pad;
    const int64_t first = brz_greater(padded - brz_window_extent(a) + 1, 0);
    if (a->stride == 1) return (brz_interval){first, brz_lesser(padded + 1, a->output)};
    return (brz_interval){brz_ceil_div(first, a->stride),
                          brz_lesser(padded / a->stride + 1, a->output)};
}

brz_interval brz_read_interval(const brz_window_problem *problem, int axis, brz_interval written) {
    brz_interval (*const reach)(brz_window_form, const brz_window_axis *, int64_t) =
        problem->backward ? outputs_of : inputs_of;
    const brz_window_axis *a = &problem->axes[axis];
    return (brz_interval){reach(problem->form, a, written.first).first,
                          reach(problem->form, a, written.end - 1).end};
}

static float weight_between(const brz_window_problem *problem, const brz_window_axis *a,
                            int64_t input, int64_t output) {
    if (problem->form == BRZ_WINDOW_MEAN) {
        const brz_interval inside = taps_inside(a, output);
        return 1.0f / (float)(inside.end - inside.first);
    }
    if (problem->form != BRZ_WINDOW_LINEAR) return 1;
    const int64_t unit = 2 * a->output;
    return (float)(unit - llabs(position_of(a, output) - input * unit)) / (float)unit;
}

int64_t brz_list_taps(const brz_window_problem *problem, int axis, int64_t written, brz_tap *taps) {
    const brz_window_axis *a = &problem->axes[axis];
    const bool resamples = brz_window_resamples(problem);
    int64_t count = 0;
    if (!resamples && !problem->backward) {
        const brz_interval inside = taps_inside(a, written);
        for (int64_t k = inside.first; k < inside.end; k++)
            taps[count++] = (brz_tap){written * a->stride - a->pad + k * a->dilation, 1, (float)k};
        return count;
    }
    const brz_interval reads =
        brz_read_interval(problem, axis, (brz_interval){written, written + 1});
    for (int64_t read = reads.first; read < reads.end; read++) {
        const int64_t input = problem->backward ? written : read;
        const int64_t output = problem->backward ? read : written;
        const int64_t offset = resamples ? 0 : input + a->pad - output * a->stride;
        const int64_t number = a->dilation > 1 ? offset / a->dilation : offset;
        if (number * a->dilation == offset)
            taps[count++] =
                (brz_tap){read, weight_between(problem, a, input, output), (float)number};
    }
    return count;
}

int64_t brz_most_read(const brz_window_problem *problem, int axis, int64_t count) {
    const brz_window_axis *a = &problem->axes[axis];
    const int64_t size = problem->backward ? a->output : a->input;
    if (brz_window_resamples(problem))
        return brz_lesser(size, problem->backward ? (count + 1) * size / a->input + 2
                                                  : (count - 1) * size / a->output + 3);
    const int64_t extent = brz_window_extent(a);
    return brz_lesser(size, problem->backward ? (count + extent - 2) / a->stride + 1
                                              : (count - 1) * a->stride + extent);
}

int64_t brz_most_taps(const brz_window_problem *problem, int axis) {
    const int64_t read = brz_most_read(problem, axis, 1);
    return brz_window_resamples(problem) ? read : brz_lesser(read, problem->axes[axis].kernel);
}
