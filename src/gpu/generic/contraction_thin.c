// Plans contraction_thin.cl.
#include "gpu/generic/contraction_thin.h"

#include "gpu/generic/support.h"
#include "gpu/generic/sweep.h"
#include "jit/access.h"
#include "plan/reduce.h"

extern const brz_source brz_source_contraction_thin_cl;

enum {
    MOST_COLUMNS = 4,
    MOST_WEIGHTS = 1 << 14, // beyond this b leaves the nearest cache, and few rows need k split
    RUNS_EACH = 4,          // in flight from a thread
    WIDEST_READ = 32,       // threads; a larger team only serves to fill the device
    SPARE_REGISTERS = 32,
};

typedef struct job {
    const brz_contraction *problem;
    int width, team_bits;
    int64_t rows;
} job;

static bool is_plain(const brz_view *operand, const brz_factors *factors) {
    return brz_is_wide_float(operand->dtype) && !brz_has_factors(factors) &&
           !operand->block_count && !operand->on_host;
}

// A single column arrives as a single row.
static bool is_turned(const brz_contraction *p) {
    return brz_size_m(p) == 1 && p->b.strides[BRZ_AXIS_K] == 1;
}

bool brz_is_thin(const brz_contraction *p) {
    const int64_t columns = is_turned(p) ? 1 : brz_size_n(p);
    return columns <= MOST_COLUMNS && p->k * columns <= MOST_WEIGHTS &&
           (is_turned(p) || p->a.strides[BRZ_AXIS_K] == 1) && is_plain(&p->a, &p->a_factors) &&
           is_plain(&p->b, &p->b_factors) && !brz_is_present(&p->ends) &&
           !brz_dtype_is_nibble(p->chain.views[0].dtype);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning;
    if (brz_is_thin(problem))
        brz_offer(choices, &(brz_config){.label = "rows"});
    else
        brz_decline(choices, "it takes plain floats along k, by at most %d short columns",
                    MOST_COLUMNS);
}

static void pass_operand(brz_recipe *recipe, const char *name, const brz_contraction *p,
                         const brz_view *view) {
    const brz_space *space = &p->chain.space;
    brz_emit_view(recipe, name, space, view);
    brz_reach(recipe, brz_view_last_offset(view, space) + p->k * view->strides[BRZ_AXIS_K]);
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_contraction *p = j->problem;
    const int columns = brz_size_n(p) > 2 ? MOST_COLUMNS : (int)brz_size_n(p);
    recipe->entry = "contraction_thin";
    recipe->files[0] = &brz_source_elements_cl;
    recipe->files[1] = &brz_source_folds_cl;
    recipe->files[2] = &brz_source_contraction_thin_cl;
    brz_gpu_start_early(plan, recipe);
    brz_define(recipe, "FOLD", BRZ_FOLD_SUM);
    brz_define(recipe, "FIELDS", 1);
    brz_define(recipe, "STATES", columns);
    brz_define(recipe, "COLUMNS", columns);
    brz_define(recipe, "A_TYPE", p->a.dtype);
    brz_define(recipe, "B_TYPE", p->b.dtype);
    brz_define(recipe, "WIDTH", j->width);
    brz_define(recipe, "B_WIDTH", brz_view_run_width(&p->b, BRZ_AXIS_K, j->width));
    brz_emit_space(recipe, &p->chain.space);
    pass_operand(recipe, "a", p, &p->a);
    pass_operand(recipe, "b", p, &p->b);
    brz_pass_size(recipe, "b_k", p->b.strides[BRZ_AXIS_K]);
    brz_pass_size(recipe, "k", p->k);
    brz_pass_size(recipe, "rows", j->rows);
    brz_pass_size(recipe, "team_bits", j->team_bits);
    const brz_site site = {.width = columns,
                           .rows = 1,
                           .min_batch = columns,
                           .max_batch = columns,
                           .stores_dst = true};
    const brz_injection injection = brz_generic_injection(plan, &p->chain, &site, SPARE_REGISTERS);
    brz_injector_emit(plan, recipe, &p->chain, &injection);
}

static brz_status emit(brz_plan *plan, const void *contraction, const brz_config *config) {
    (void)config;
    brz_contraction upright = *(const brz_contraction *)contraction, *p = &upright;
    if (is_turned(p)) brz_contraction_transpose(p);
    const brz_hw *hw = &plan->device->hw;
    const int threads = brz_gpu_sweep_threads(hw);
    job j = {.problem = p,
             .width = brz_view_run_width(&p->a, BRZ_AXIS_K, 16 / brz_dtype_bytes(p->a.dtype)),
             .rows = brz_size_batch(p) * brz_size_m(p)};
    while (p->k % j.width) j.width /= 2;
    const int64_t runs = p->k / j.width;
    for (int team = 1; team < brz_lesser(runs, threads); team *= 2, j.team_bits++)
        if (j.rows * team >= (int64_t)hw->units * threads &&
            (team * RUNS_EACH >= runs || team == WIDEST_READ))
            break;
    return brz_generic_launch(plan, brz_ceil_div(j.rows << j.team_bits, threads), threads, describe,
                              &j);
}

const brz_impl brz_thin_contraction = {"thin", choose, emit};
