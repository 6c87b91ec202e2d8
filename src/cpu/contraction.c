// Plans a contraction on the CPU: which micro-kernel, what to pack, and the sizes of the blocks.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/tensor.h"
#include "cpu/blocks.h"
#include "cpu/cpu.h"
#include "cpu/workers.h"

enum {
    FEW_ROWS = 18,     // up to here, packing b would cost more than it saves
    FEW_DOT_ROWS = 12, // likewise, where b is then read by columns
    FEW_COLUMNS = 8,   // up to here, vectors of columns would be half empty: the operands swap
    SHORTEST_DOT = 32, // below this, adding up the lanes costs more than the products
    NEAR_ROWS = 1024,  // bytes between rows of b that still spread over the cache's sets

};

static bool has_dot_of_pairs(const brz_hw *hw) { return hw->isa >= BRZ_ISA_AVX512_BF16; }

void brz_cpu_weights_layout(const brz_hw *hw, brz_tensor *weights) {
    const int k = (int)weights->rank - 2, n = k + 1;
    int order[BRZ_MAX_RANK];
    for (int dim = 0; dim < k; dim++) order[dim] = dim;
    order[k] = n;
    order[n] = k;
    weights->block_count = 0;
    if (weights->dims[n] > FEW_COLUMNS) {
        weights->blocks[weights->block_count++] = (brz_block){n, BRZ_PANEL};
        if (weights->dtype == BRZ_BF16 && has_dot_of_pairs(hw))
            weights->blocks[weights->block_count++] = (brz_block){k, 2};
    }
    brz_tensor_pack(weights, order);
}

// Whether b has the blocks that brz_cpu_weights_layout gives, with or without the pairs.
static bool is_in_panels(const brz_contraction *p, bool paired) {
    const brz_block *blocks = p->b.blocks;
    return p->b.block_count == 1 + paired && blocks[0].dim == brz_axis_n(p) &&
           blocks[0].size == BRZ_PANEL &&
           (!paired ||
            (p->b.dtype == BRZ_BF16 && blocks[1].dim == BRZ_AXIS_K && blocks[1].size == 2));
}

static bool is_contiguous(const brz_view *view, int axis) {
    return !view->block_count && view->strides[axis] == 1;
}

// The micro-kernel and the packing. They fix the order of each sum, so threads play no part here.
static brz_blocking choose_form(const brz_hw *hw, const brz_contraction *p) {
    const brz_view *a = &p->a, *b = &p->b;
    const int type = b->dtype == BRZ_F32    ? 0
                     : b->dtype == BRZ_F16  ? 1
                     : b->dtype == BRZ_BF16 ? 2
                                            : -1;
    const bool few_rows = brz_size_m(p) <= FEW_ROWS;
    const bool by_columns =
        is_contiguous(b, BRZ_AXIS_K) && p->k >= SHORTEST_DOT && brz_size_m(p) <= FEW_DOT_ROWS;
    const bool by_rows = is_in_panels(p, false) || is_contiguous(b, brz_axis_n(p));
    const bool is_near = b->dtype == BRZ_F32 && b->strides[BRZ_AXIS_K] * 4 <= NEAR_ROWS;
    const bool both_bf16 = has_dot_of_pairs(hw) && a->dtype == BRZ_BF16 && b->dtype == BRZ_BF16;

    brz_blocking blocking = {.form = both_bf16 ? BRZ_BOTH_PAIRED : BRZ_ROWS_F32};
    if (has_dot_of_pairs(hw) && is_in_panels(p, true))
        blocking.form = both_bf16 ? BRZ_BOTH_PAIRED : BRZ_ROWS_PAIRED;
    else if (type >= 0 && by_columns)
        blocking.form = both_bf16 && p->k % 2 == 0 ? BRZ_COLUMNS_PAIRED
                                                   : (brz_product_form)(BRZ_COLUMNS_F32 + type);
    else if (type >= 0 && by_rows && (few_rows || is_near))
        blocking.form = (brz_product_form)(BRZ_ROWS_F32 + type);
    else
        blocking.packs_b = true;

    const bool a_fits = brz_takes_pairs(blocking.form) ? p->k % 2 == 0 : a->dtype == BRZ_F32;
    blocking.packs_a = !a_fits || !is_contiguous(a, BRZ_AXIS_K);
    return blocking;
}

// The size, a multiple of `grain`, of `parts` nearly equal parts.
static int part_of(int64_t size, int64_t parts, int grain) {
    return (int)brz_round_up(brz_ceil_div(size, parts), grain);
}

// The largest block that suits the way b is read.
static void limit_block(const brz_hw *hw, const brz_contraction *p, brz_blocking *b) {
    const bool streams_b = !b->packs_b && brz_size_m(p) <= FEW_ROWS; // so memory sets the pace
    b->m = b->packs_b ? 384 : 192;
    b->n = 512;
    if (brz_takes_columns(b->form)) {
        b->k = 4096;
        b->lead = 512;
    } else if (streams_b && !p->b.block_count && brz_size_n(p) > NEAR_ROWS / 4) {
        b->k = 32; // a few long rows, which the hardware can prefetch
        b->n = 4096;
        b->lead = 256;
    } else {
        // A panel takes an eighth of L2: the next one and the rows of a must fit beside it.
        const int64_t depth = hw->cache_bytes[1] / 8 / BRZ_PANEL / (int64_t)sizeof(float);
        b->k = (int)brz_lesser(1024, brz_greater(256, depth)) * (brz_takes_pairs(b->form) ? 2 : 1);
        b->lead = streams_b && p->b.block_count ? 4096 : 0;
    }
}

// Evens the blocks out, then cuts them smaller until the workers get nearly equal shares.
static brz_blocking choose_blocking(const brz_hw *hw, const brz_contraction *p) {
    const int64_t m = brz_size_m(p), n = brz_size_n(p), batch = brz_size_batch(p);
    brz_blocking b = choose_form(hw, p);
    limit_block(hw, p, &b);
    b.k = part_of(p->k, brz_ceil_div(p->k, b.k), BRZ_MAX_LANES);
    // 32 products a cycle, and reading b costs as much as a strip's worth.
    const double cycles = (double)batch * (double)(m + BRZ_STRIP) * (double)n * (double)p->k / 32;
    b.workers = brz_workers_for(hw, cycles);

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
    memcpy(to, from, offsetof(brz_contraction, chain));
    brz_chain_copy(&to->chain, &from->chain);
    if (brz_size_n(from) <= FEW_COLUMNS && brz_size_m(from) > brz_size_n(from) &&
        !brz_is_present(&from->ends))
        brz_contraction_transpose(to);
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)tuning;
    brz_contraction oriented;
    orient(problem, &oriented);
    const brz_blocking b = choose_blocking(hw, &oriented);
    brz_config config = {.tile_m = b.m, .tile_n = b.n, .tile_k = b.k};
    snprintf(config.label, sizeof config.label, "%dx%dx%d %s%s%s%s", b.m, b.n, b.k,
             brz_takes_columns(b.form) ? "dot" : "outer", brz_takes_pairs(b.form) ? " pairs" : "",
             b.packs_a ? " pack-a" : "", b.packs_b ? " pack-b" : "");
    brz_offer(choices, &config);
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    brz_blocks_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    orient(problem, &task->problem);
    task->kernels = brz_cpu_kernels_for(plan->device->hw.isa);
    task->blocking = choose_blocking(&plan->device->hw, &task->problem);
    task->scratch = brz_plan_scratch(plan, brz_blocks_scratch_bytes(task));
    return brz_plan_add(plan, (brz_task){.run = brz_blocks_run, .state = task});
}

const brz_impl brz_cpu_contraction = {"cpu:gemm", choose, emit};
