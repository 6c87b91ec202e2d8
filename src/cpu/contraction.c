// Plans a contraction on the CPU: its orientation and the sizes of its blocks.
#include <stdio.h>
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/forms.h"
#include "cpu/workers.h"

// The size, a multiple of `grain`, of `parts` nearly equal parts.
static int part_of(int64_t size, int64_t parts, int grain) {
    return (int)brz_round_up(brz_ceil_div(size, parts), grain);
}

// The largest block that suits the way b is read.
static void limit_block(const brz_hw *hw, const brz_contraction *p, brz_blocking *b) {
    const bool streams_b =
        !b->packs_b && brz_typical_m(p) <= BRZ_FEW_ROWS; // so memory sets the pace
    b->m = b->packs_b ? 384 : 192;
    b->n = 512;
    if (b->form == BRZ_CODES) {
        b->k = 4096;
        b->lead = 4096;
    } else if (brz_takes_columns(b->form)) {
        b->k = 4096;
        b->lead = 512;
    } else if (streams_b && !p->b.block_count && brz_size_n(p) > BRZ_NEAR_ROWS / 4) {
        b->k = 32; // a few long rows, which the hardware can prefetch
        b->n = 4096;
        b->lead = 256;
    } else {
        // A panel takes an eighth of L2: the next one and the rows of a must fit beside it.
        const int64_t depth = hw->cache_bytes[1] / 8 / BRZ_PANEL / (int64_t)sizeof(float);
        const int per_word = b->form == BRZ_BOTH_SHORTS ? 2 : brz_k_per_step(b->form);
        b->k = (int)brz_lesser(1024, brz_greater(256, depth)) * per_word;
        b->lead = streams_b && p->b.block_count ? 4096 : 0;
    }
}

// Evens the blocks out, then cuts them smaller until the workers get nearly equal shares.
static brz_blocking choose_blocking(const brz_hw *hw, const brz_contraction *p) {
    const int64_t m = brz_typical_m(p), n = brz_size_n(p), batch = brz_size_batch(p);
    const int64_t k = brz_greater(p->k, 1);
    brz_blocking b = brz_choose_form(hw, p);
    limit_block(hw, p, &b);
    b.k = part_of(k, brz_ceil_div(k, b.k), b.group ? b.group : BRZ_MAX_LANES);
    if (brz_takes_integers(b.form) && brz_integer_slice(p)) b.k = brz_integer_slice(p);
    // 32 products a cycle, and reading b costs as much as a strip's worth.
    const double cycles = (double)batch * (double)(m + BRZ_STRIP) * (double)n * (double)k / 32;
    b.workers = brz_workers_for(hw, p->ends_cut_k ? cycles / (double)batch : cycles);

    if (brz_cuts_m(p)) { // any one group may have all the rows, so only n evens out the shares
        b.m = (int)brz_lesser(b.m, brz_round_up(brz_size_m(p), BRZ_STRIP));
        b.n = part_of(n, brz_greater(brz_ceil_div(n, b.n), b.workers), BRZ_PANEL);
        return b;
    }

    for (int64_t down = brz_ceil_div(m, b.m), across = brz_ceil_div(n, b.n);;) {
        b.m = part_of(m, down, BRZ_STRIP);
        b.n = part_of(n, across, BRZ_PANEL);
        const int64_t units = batch * brz_ceil_div(m, b.m) * brz_ceil_div(n, b.n);
        const bool is_smallest = b.m == BRZ_STRIP && b.n == BRZ_PANEL;
        const int64_t idle = brz_round_up(units, b.workers) - units;
        if (is_smallest || idle <= units / 8) {
            b.workers = (int)brz_lesser(b.workers, units);
            return b;
        }
        if (b.n > BRZ_PANEL && b.n >= b.m)
            across++;
        else
            down++;
    }
}

// Copies the problem. One of few columns becomes one of few rows.
static void orient(const brz_contraction *from, brz_contraction *to) {
    brz_contraction_copy_operands(to, from);
    brz_chain_copy(&to->chain, &from->chain);
    if (brz_size_n(from) <= BRZ_FEW_COLUMNS && brz_size_m(from) > brz_size_n(from) &&
        !brz_is_present(&from->ends))
        brz_contraction_transpose(to);
    // A stride that is never used must not sway the choice, or equal layouts would sum differently.
    if (brz_size_n(to) == 1) to->b.strides[brz_axis_n(to)] = 0;
    if (to->k <= 1 && !to->a.block_count) to->a.strides[BRZ_AXIS_K] = 1;
}

static const char *form_name(brz_product_form form) {
    switch (form) {
    case BRZ_CODES: return "decode";
    case BRZ_BOTH_QUADS: return "vnni";
    case BRZ_SHORTS_BY_QUADS:
    case BRZ_BOTH_SHORTS: return "shorts";
    default: return brz_takes_columns(form) ? "dot" : "outer";
    }
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)tuning;
    brz_contraction oriented;
    orient(problem, &oriented);
    if (brz_sums_integers(&oriented) &&
        (oriented.a.dtype == BRZ_S32 || oriented.b.dtype == BRZ_S32)) {
        brz_decline(choices, "it multiplies integers of up to 8 bits");
        return;
    }
    const brz_blocking b = choose_blocking(hw, &oriented);
    brz_config config = {.tile_m = b.m, .tile_n = b.n, .tile_k = b.k};
    snprintf(config.label, sizeof config.label, "%dx%dx%d %s%s%s%s", b.m, b.n, b.k,
             form_name(b.form), brz_takes_pairs(b.form) ? " pairs" : "", b.packs_a ? " pack-a" : "",
             b.packs_b ? " pack-b" : "");
    brz_offer(choices, &config);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    brz_blocks_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    orient(problem, &task->problem);
    task->kernels = brz_cpu_kernels_for(plan->device->hw.isa);
    task->blocking = choose_blocking(&plan->device->hw, &task->problem);
    task->stores_integers = brz_stores_integers(&task->problem);
    if (task->stores_integers) task->problem.chain.views[0].dtype = BRZ_F32;
    task->scratch = brz_plan_scratch(plan, brz_blocks_scratch_bytes(task));
    return brz_plan_add(plan, (brz_task){.run = brz_blocks_run, .state = task});
}

const brz_impl brz_cpu_contraction = {"cpu:gemm", choose, emit};
