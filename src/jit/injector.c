// The injector's side of the negotiation: what a chain needs, and what a grant buys.
#include "jit/injector.h"

#include "jit/formula.h"

// Instructions in one copy of the epilogue. Wider batches would only lengthen the compile.
enum { BATCH_INSTRUCTIONS = 1024 };

static int registers_for(const brz_chain *chain, const brz_site *site, int batch) {
    int most = 0;
    for (int s = 0; s < chain->step_count; s++) {
        const brz_step *step = &chain->steps[s];
        const int operands = (step->operand >= 0 && step->algorithm != BRZ_STORE) +
                             (step->condition >= 0 || step->scales || step->zero_points);
        // A wider batch is there to let the compiler interleave more values.
        const int temporaries = brz_formula_of(chain, s).temporaries * (batch / site->min_batch);
        most = (int)brz_greater(most, operands * batch + temporaries);
    }
    return most;
}

static int instructions_per_value(const brz_chain *chain) {
    enum { PER_ACCESS = 3 };
    int total = 0;
    for (int s = 0; s < chain->step_count; s++) {
        const brz_step *step = &chain->steps[s];
        total += brz_formula_of(chain, s).instructions +
                 PER_ACCESS * ((step->operand >= 0) + (step->condition >= 0));
    }
    return total;
}

static int widest_batch(const brz_chain *chain, const brz_site *site) {
    const int instructions = instructions_per_value(chain);
    int batch = site->max_batch;
    while (batch > site->min_batch && batch * instructions > BATCH_INSTRUCTIONS) batch /= 2;
    return batch;
}

// Whether a step fetches the view's value for each of its own.
static bool is_fetched(const brz_chain *chain, int view) {
    for (const brz_step *step = chain->steps; view && step < chain->steps + chain->step_count;
         step++) {
        if (step->operand == view)
            return step->algorithm != BRZ_STORE && step->algorithm != BRZ_DROPOUT;
        if (step->condition == view || step->scales == view || step->zero_points == view)
            return true;
    }
    return false;
}

bool brz_is_column_operand(const brz_chain *chain, int index) {
    const brz_view *view = &chain->views[index];
    const int row = chain->space.rank - 2;
    return !view->on_host && !view->strides[row] && !brz_view_is_blocked(view, row) &&
           is_fetched(chain, index);
}

static int count_column_operands(const brz_chain *chain) {
    int count = 0;
    for (int v = 1; v < chain->view_count; v++) count += brz_is_column_operand(chain, v);
    return count;
}

// The first input that is laid out as a copy engine needs, or -1.
static int find_tile_operand(const brz_chain *chain) {
    const int col = chain->space.rank - 1;
    for (int v = 1; v < chain->view_count; v++) {
        const brz_view *view = &chain->views[v];
        if (brz_dtype_bits(view->dtype) == brz_dtype_bits(chain->views[0].dtype) &&
            !view->block_count && !view->folds.count && view->strides[col] == 1 &&
            view->strides[col - 1] >= chain->space.dims[col] &&
            brz_view_row_alignment(view, col) == 16 && is_fetched(chain, v))
            return v;
    }
    return -1;
}

brz_needs brz_injector_needs(const brz_hw *hw, const brz_chain *chain, const brz_site *site) {
    (void)hw; // formulas cost about the same in every dialect so far
    const int columns = count_column_operands(chain) * site->tile_n * (int)sizeof(float);
    return (brz_needs){
        .minimum = {registers_for(chain, site, site->min_batch), 0},
        .preferred = {registers_for(chain, site, widest_batch(chain, site)),
                      columns + (find_tile_operand(chain) >= 0 ? site->tile_bytes : 0)},
        .instructions = instructions_per_value(chain)};
}

brz_scratch brz_injector_grant(const brz_tuning *tuning, brz_scratch available) {
    if (tuning->registers && tuning->registers < available.registers)
        available.registers = tuning->registers;
    if (tuning->shared >= 0 && tuning->shared < available.shared) available.shared = tuning->shared;
    return available;
}

brz_injection brz_injector_fit(const brz_hw *hw, const brz_chain *chain, const brz_site *site,
                               brz_scratch granted) {
    (void)hw;
    brz_injection injection = {.site = *site, .granted = granted, .staged_tile = -1};
    int batch = widest_batch(chain, site);
    while (batch >= site->min_batch && registers_for(chain, site, batch) > granted.registers)
        batch /= 2;
    injection.batch = batch >= site->min_batch ? batch : 0;

    int shared = granted.shared;
    if (site->tile_bytes && site->tile_bytes <= shared)
        injection.staged_tile = find_tile_operand(chain);
    if (injection.staged_tile >= 0) shared -= site->tile_bytes;
    if (site->tile_n && shared > 0)
        injection.staged_columns = (int)brz_lesser(count_column_operands(chain),
                                                   shared / (site->tile_n * (int)sizeof(float)));
    return injection;
}
