// Plans sparse.cl.
#include "plan/sparse.h"

#include "gpu/generic/support.h"
#include "jit/access.h"

extern const brz_source brz_source_sparse_cl;

enum { THREADS = 64, SPARE_REGISTERS = 64, THREADS_PER_UNIT = 512, MOST_SUMS = 1 << 24 };

typedef struct job {
    const brz_sparse *problem;
    int64_t slots, slices;
    brz_place sums;
} job;

static void pass_list(brz_recipe *recipe, const char *name, const char *stride,
                      const brz_view *list, int64_t length) {
    brz_pass_view(recipe, name, list);
    brz_pass_size(recipe, stride, list->strides[0]);
    brz_reach(recipe, (length + 1) * list->strides[0]);
}

static void describe(brz_plan *plan, brz_recipe *recipe, const void *context) {
    const job *j = context;
    const brz_sparse *p = j->problem;
    const brz_space *space = &p->chain.space;
    recipe->entry = "sparse_product";
    recipe->files[0] = &brz_source_sparse_cl;
    brz_define(recipe, "IN_B", p->in_b);
    brz_define(recipe, "IS_COO", p->is_coo);
    brz_define(recipe, "VALUE_TYPE", p->values.dtype);
    brz_define(recipe, "DENSE_TYPE", p->dense.dtype);
    brz_emit_space(recipe, space);
    brz_space of_dense = *space;
    of_dense.dims[p->in_b] = p->k;
    brz_emit_view(recipe, "dense", &of_dense, &p->dense);
    const int64_t rows = p->in_b ? p->k : space->dims[0];
    pass_list(recipe, "values", "value_stride", &p->values, p->entries);
    pass_list(recipe, "rows", "row_stride", &p->rows, p->is_coo ? p->entries : rows);
    pass_list(recipe, "columns", "column_stride", &p->columns, p->entries);
    brz_pass_size(recipe, "entries", p->entries);
    brz_pass_size(recipe, "k", p->k);
    brz_pass_size(recipe, "slots", j->slots);
    if (p->in_b) {
        brz_pass_size(recipe, "slice", brz_ceil_div(p->k, j->slices));
        brz_pass_view(recipe, "sums", &(brz_view){.place = j->sums});
        brz_reach(recipe, brz_greater(j->slots * space->dims[1], 2 * p->k));
        return;
    }
    const brz_site site = {
        .width = 1, .rows = 1, .min_batch = 1, .max_batch = 1, .stores_dst = true};
    const brz_injection injection = brz_generic_injection(plan, &p->chain, &site, SPARE_REGISTERS);
    brz_injector_emit(plan, recipe, &p->chain, &injection);
}

// Enough to fill the device, while each has more entries than sums to clear and to add up.
static int64_t count_slices(const brz_hw *hw, const brz_sparse *p) {
    const int64_t m = p->chain.space.dims[0], n = p->chain.space.dims[1];
    const int64_t wanted =
        brz_lesser((int64_t)hw->units * THREADS_PER_UNIT / m, p->entries / n / 4);
    const int64_t slices = brz_greater(1, brz_lesser(wanted, MOST_SUMS / m / n));
    return brz_ceil_div(p->k, brz_ceil_div(p->k, slices));
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_sparse *p = problem;
    const int64_t m = p->chain.space.dims[0], n = p->chain.space.dims[1];
    job j = {.problem = p, .slots = m * n};
    if (p->in_b) {
        j.slices = count_slices(&plan->device->hw, p);
        j.slots = j.slices * m;
        j.sums = brz_plan_scratch(plan, j.slots * n * (int64_t)sizeof(float));
    }
    BRZ_TRY(brz_generic_launch(plan, brz_ceil_div(j.slots, THREADS), THREADS, describe, &j));
    return p->in_b ? brz_sparse_finish(plan, p, j.sums, j.slices, m) : BRZ_OK;
}

const brz_impl brz_generic_sparse = {"generic", brz_sparse_choose, emit};
