// Turns each family's problem into f64 jobs.
#include <float.h>
#include <string.h>

#include "f64/f64.h"
#include "f64/job.h"
#include "plan/contraction.h"
#include "plan/convolution.h"
#include "plan/map.h"
#include "plan/reduce.h"
#include "plan/row.h"

_Static_assert(sizeof(f64_settings) == F64_WORDS * sizeof(brz_index), "settings travel as words");
_Static_assert((int)F64_MAX_RANK == BRZ_MAX_RANK && (int)F64_SPATIAL == BRZ_MAX_SPATIAL &&
                   (int)F64_DST == BRZ_ROW_TENSORS && (int)F64_SCALE == BRZ_ROW_SCALE &&
                   sizeof(f64_axis) == sizeof(brz_window_axis),
               "f64_settings.cl repeats these for the GPU dialects");

static bool has_formula(const brz_step *step) {
    const uint32_t a = step->algorithm;
    return !step->scales && !step->zero_points &&
           (brz_is_eltwise(a) || brz_is_binary(a) || brz_is_derivative(a) || a == BRZ_D_POW ||
            a == BRZ_PRELU || a == BRZ_SUM || a == BRZ_STORE);
}

static brz_status add_job(brz_plan *plan, const brz_f64_job *job) {
    for (int i = 0; i < job->chain->step_count; i++)
        if (!has_formula(&job->chain->steps[i]))
            return brz_fail(BRZ_UNSUPPORTED, "%s has no f64 form",
                            brz_step_name(job->chain->steps[i].algorithm));
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    return on_cpu ? brz_f64_on_host(plan, job) : brz_f64_on_device(plan, job);
}

// A thread for each element of the chain's space.
static brz_f64_job job_for(brz_f64_kernel kernel, const brz_chain *chain, int64_t terms) {
    return (brz_f64_job){.kernel = kernel,
                         .threads = chain->space,
                         .loads = 2 * (double)terms + chain->view_count,
                         .chain = chain};
}

// Moves the axes in `summed` from the job's threads into the box that each thread walks.
static f64_sum_settings walk_axes(brz_f64_job *job, unsigned summed) {
    f64_sum_settings box = {.count = 1};
    for (int axis = 0; axis < job->threads.rank; axis++) {
        box.extents[axis] = summed >> axis & 1 ? job->threads.dims[axis] : 1;
        job->threads.dims[axis] /= box.extents[axis];
        box.count *= box.extents[axis];
    }
    job->loads *= (double)box.count;
    return box;
}

static brz_status emit_map(brz_plan *plan, const void *given, const brz_config *config) {
    (void)config;
    const brz_map *problem = given;
    brz_f64_job job = job_for(BRZ_F64_MAP, &problem->chain, 1);
    job.settings.map = (f64_map_settings){problem->origin_axis, problem->origin};
    if (problem->has_src) job.tensors[F64_SRC] = problem->src;
    return add_job(plan, &job);
}

static brz_status emit_reduce(brz_plan *plan, const void *given, const brz_config *config) {
    (void)config;
    const brz_reduce *problem = given;
    if (problem->fold != BRZ_FOLD_SUM || problem->term.step_count || problem->partials)
        return brz_fail(BRZ_UNSUPPORTED, "only a plain sum has an f64 form");
    brz_f64_job job = job_for(BRZ_F64_SUM, &problem->chain, 1);
    job.settings.sum = walk_axes(&job, problem->swept);
    job.tensors[F64_SRC] = problem->term.views[0];
    return add_job(plan, &job);
}

static brz_view with_k_as(brz_view view, int axis) {
    view.strides[axis] = view.strides[BRZ_AXIS_K];
    for (brz_block *block = view.blocks; block < view.blocks + view.block_count; block++)
        if (block->dim == BRZ_AXIS_K) block->dim = axis;
    return view;
}

static brz_status emit_contraction(brz_plan *plan, const void *given, const brz_config *config) {
    (void)config;
    const brz_contraction *problem = given;
    brz_f64_job job = job_for(BRZ_F64_PRODUCT, &problem->chain, problem->k);
    job.settings.sum.count = problem->k;
    job.tensors[F64_SRC] = with_k_as(problem->a, brz_axis_n(problem));
    job.tensors[F64_WEIGHTS] = with_k_as(problem->b, brz_axis_m(problem));
    return add_job(plan, &job);
}

static brz_status add_row_job(brz_plan *plan, const brz_row *problem, brz_f64_kernel kernel) {
    const int last = problem->chain.space.rank - 1;
    brz_f64_job job = job_for(kernel, &problem->chain, 4);
    job.settings.row = (f64_row_settings){
        .rows = walk_axes(&job, kernel == BRZ_F64_NORM_COLUMNS ? (1u << last) - 1 : 1u << last),
        .length = problem->chain.space.dims[last],
        .is_log = problem->function == BRZ_ROW_LOG_SOFTMAX,
        .inf_as_zero = problem->inf_as_zero,
        .is_rms = problem->function == BRZ_ROW_RMS_NORM,
        .given_statistics = problem->given_statistics,
        .epsilon = problem->epsilon};
    memcpy(job.tensors, problem->views, sizeof problem->views);
    return add_job(plan, &job);
}

static brz_status emit_row(brz_plan *plan, const void *given, const brz_config *config) {
    (void)config;
    const brz_row *problem = given;
    const bool backward = brz_row_is_backward(problem);
    if (!brz_row_is_norm(problem))
        return add_row_job(plan, problem, backward ? BRZ_F64_SOFTMAX_GRADIENT : BRZ_F64_SOFTMAX);
    // The columns come first, since diff_src may replace diff_dst.
    if (brz_row_sums_columns(problem)) BRZ_TRY(add_row_job(plan, problem, BRZ_F64_NORM_COLUMNS));
    return add_row_job(plan, problem, backward ? BRZ_F64_NORM_GRADIENT : BRZ_F64_NORM);
}

static brz_status emit_window(brz_plan *plan, const void *given, const brz_config *config) {
    (void)config;
    const brz_window_problem *problem = given;
    if (problem->form > BRZ_WINDOW_PADDED_MEAN)
        return brz_fail(BRZ_UNSUPPORTED, "only pooling has an f64 form");
    const brz_f64_kernel of_max = problem->backward ? BRZ_F64_MAX_UNPOOL : BRZ_F64_MAX_POOL;
    brz_f64_job job = job_for(problem->form == BRZ_WINDOW_MAX ? of_max : BRZ_F64_MEAN_POOL,
                              &problem->chain, brz_window_volume(problem));
    job.settings.window =
        (f64_window_settings){.backward = problem->backward,
                              .counts_padding = problem->form == BRZ_WINDOW_PADDED_MEAN,
                              .lowest = problem->src.dtype == BRZ_F64 ? -DBL_MAX : problem->lowest};
    memcpy(job.settings.window.axes, problem->axes, sizeof problem->axes);
    job.tensors[F64_SRC] = problem->src;
    if (problem->has_winners) job.tensors[F64_WINNERS] = problem->winners;
    return add_job(plan, &job);
}

static brz_status emit_convolution(brz_plan *plan, const void *given, const brz_config *config) {
    (void)config;
    const brz_convolution *p = given;
    const bool backward = p->pass == BRZ_CONVOLUTION_BACKWARD_DATA;
    const bool of_filter = p->pass == BRZ_CONVOLUTION_BACKWARD_WEIGHTS;
    int64_t terms = of_filter ? p->images : backward ? p->out_channels : p->in_channels;
    for (int i = 0; i < BRZ_MAX_SPATIAL; i++)
        terms *= of_filter ? p->axes[i].output : p->axes[i].kernel;
    brz_f64_job job =
        job_for(of_filter ? BRZ_F64_FILTER_GRADIENT : BRZ_F64_CONVOLVE, &p->chain, terms);
    job.settings.window = (f64_window_settings){.backward = backward,
                                                .images = p->images,
                                                .in_channels = p->in_channels,
                                                .out_channels = p->out_channels};
    memcpy(job.settings.window.axes, p->axes, sizeof p->axes);
    job.tensors[F64_SRC] = backward ? p->output : p->input;
    job.tensors[of_filter ? F64_DIFF_DST : F64_WEIGHTS] = of_filter ? p->output : p->filter;
    return add_job(plan, &job);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "plain"});
}

const brz_impl *brz_f64_impl(const char *family) {
    static const struct {
        const char *family;
        brz_impl impl;
    } all[] = {{"map", {"f64", choose, emit_map}},
               {"reduce", {"f64", choose, emit_reduce}},
               {"contraction", {"f64", choose, emit_contraction}},
               {"row", {"f64", choose, emit_row}},
               {"window", {"f64", choose, emit_window}},
               {"convolution", {"f64", choose, emit_convolution}}};
    for (int i = 0; i < BRZ_COUNT(all); i++)
        if (strcmp(all[i].family, family) == 0) return &all[i].impl;
    return NULL;
}
