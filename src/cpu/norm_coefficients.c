// A channel norm's coefficients on the CPU, one statistic at a time and in f64.
#include <math.h>
#include <stdlib.h>

#include "cpu/reduce.h"
#include "cpu/sweep.h"
#include "cpu/workers.h"

enum { STATISTICS_PER_UNIT = 16, CYCLES_PER_PARTIAL = 4, CYCLES_PER_CHANNEL = 40 };

typedef struct coefficients_task {
    int workers;
    brz_norm_coefficients problem;
} coefficients_task;

typedef struct coefficients_run {
    const brz_norm_coefficients *problem;
    const brz_ref *args;
} coefficients_run;

typedef struct pair {
    double first, second;
} pair;

static void *element(const coefficients_run *run, const brz_view *view, int64_t row, int64_t col) {
    const int64_t offset = brz_view_axis_offset(view, 0, row) + brz_view_axis_offset(view, 1, col);
    return (char *)brz_place_address(view->place, run->args) +
           offset * brz_dtype_bytes(view->dtype);
}

static double read_or(const coefficients_run *run, const brz_view *view, int64_t row, int64_t col,
                      double absent) {
    return view->dtype ? brz_dtype_read(view->dtype, element(run, view, row, col)) : absent;
}

static void write_any(const coefficients_run *run, const brz_view *view, int64_t row, int64_t col,
                      double value) {
    if (view->dtype) *(float *)element(run, view, row, col) = (float)value;
}

// The mean and variance of the group whose partial results start at `first`.
static pair merge_moments(const brz_norm_coefficients *p, const float *first) {
    const int64_t field = p->partials.splits * p->partials.results;
    double sum = 0, squares = 0;
    for (const float *split = first; split < first + field; split += p->partials.results) {
        for (const float *mean = split; mean < split + p->group_size; mean++) {
            const double gap = (double)*mean - *first, weighted = gap * mean[2 * field];
            sum += weighted;
            squares += mean[field] + gap * weighted;
        }
    }
    const double excess = sum / (double)p->terms;
    const double variance = squares / (double)p->terms - excess * excess;
    return (pair){*first + excess, variance < 0 ? 0 : variance};
}

static pair merge_sums(const brz_norm_coefficients *p, const float *first) {
    const int64_t field = p->partials.splits * p->partials.results;
    pair sums = {0, 0};
    for (int64_t at = 0; at < field; at += p->partials.results)
        sums = (pair){sums.first + first[at], sums.second + first[field + at]};
    return sums;
}

static void run_statistic(const coefficients_run *run, int64_t statistic) {
    const brz_norm_coefficients *p = run->problem;
    const int64_t sample = statistic / p->groups, group = statistic % p->groups;
    const int64_t first_channel = group * p->group_size, first_result = statistic * p->group_size;
    const float *partials = brz_place_address(p->partials.view.place, run->args);
    float *result = (float *)brz_place_address(p->result, run->args) + first_result;

    pair moments;
    if (p->partials.splits && !p->backward) {
        moments = merge_moments(p, partials + first_result);
        write_any(run, &p->mean, sample, group, moments.first);
        write_any(run, &p->variance, sample, group, moments.second);
    } else {
        moments = (pair){read_or(run, &p->mean, sample, group, 0),
                         read_or(run, &p->variance, sample, group, 0)};
    }
    const double inverse = 1 / sqrt(moments.second + p->epsilon);

    pair weighted = {0, 0};
    for (int64_t member = 0; member < p->group_size; member++) {
        const int64_t channel = first_channel + member;
        const double gain = read_or(run, &p->scale, sample, channel, 1) * inverse;
        result[BRZ_CENTRE * p->pitch + member] = (float)moments.first;
        if (!p->backward) {
            result[BRZ_SLOPE * p->pitch + member] = (float)gain;
            result[BRZ_OFFSET * p->pitch + member] =
                (float)read_or(run, &p->shift, sample, channel, 0);
            continue;
        }
        const pair sums = merge_sums(p, partials + first_result + member);
        weighted = (pair){weighted.first + gain * sums.first, weighted.second + gain * sums.second};
        result[BRZ_GAIN * p->pitch + member] = (float)gain;
        result[BRZ_INVERSE_DEVIATION * p->pitch + member] = (float)inverse;
        write_any(run, &p->diff_shift, sample, channel, sums.first);
        write_any(run, &p->diff_scale, sample, channel, sums.second * inverse);
    }
    const double share = -1 / (double)p->terms;
    for (int64_t member = 0; member < p->group_size && p->backward; member++) {
        result[BRZ_OFFSET * p->pitch + member] = (float)(share * weighted.first);
        result[BRZ_SLOPE * p->pitch + member] =
            (float)(share * weighted.second * inverse * inverse);
    }
}

static void run_unit(const void *context, int worker, int64_t unit) {
    (void)worker;
    const coefficients_run *run = context;
    const int64_t first = unit * STATISTICS_PER_UNIT;
    const int64_t end =
        brz_lesser(first + STATISTICS_PER_UNIT, run->problem->samples * run->problem->groups);
    for (int64_t statistic = first; statistic < end; statistic++) run_statistic(run, statistic);
}

static brz_status run_coefficients(const void *state, brz_stream *stream, const brz_ref *args) {
    const coefficients_task *task = state;
    const brz_norm_coefficients *p = &task->problem;
    brz_share_units(stream->device, task->workers,
                    brz_ceil_div(p->samples * p->groups, STATISTICS_PER_UNIT), run_unit,
                    &(coefficients_run){p, args});
    return BRZ_OK;
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_norm_coefficients *p = problem;
    coefficients_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    const int64_t cycles = CYCLES_PER_CHANNEL + CYCLES_PER_PARTIAL * p->partials.splits;
    *task =
        (coefficients_task){brz_workers_for(&plan->device->hw, (double)(p->pitch * cycles)), *p};
    return brz_plan_add(plan, (brz_task){.run = run_coefficients, .state = task});
}

const brz_impl brz_cpu_norm_coefficients = {"cpu:coefficients", brz_cpu_sweep_choose, emit};
