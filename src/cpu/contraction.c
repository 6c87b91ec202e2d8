// Plans a contraction on the CPU: which micro-kernel, what to pack, and the sizes of the blocks.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/tensor.h"
#include "cpu/blocks.h"
#include "cpu/cpu.h"
#include "cpu/workers.h"

enum {
    FEW_ROWS = 18,       // up to here, packing b would cost more than it saves
    FEW_DOT_ROWS = 12,   // likewise, where b is then read by columns
    FEW_COLUMNS = 8,     // up to here, vectors of columns would be half empty: the operands swap
    FEW_CODE_ROWS = 9,   // likewise, where b is decoded
    SHORTEST_DOT = 32,   // below this, adding up the lanes costs more than the products
    NEAR_ROWS = 1024,    // bytes between rows of b that still spread over the cache's sets
    LONGEST_GROUP = 128, // of k, so that the columns of a panel of codes are read close together
};

// How many elements share a word, in the types that micro-kernels decode; else 0.
static int codes_per_word(brz_dtype dtype) {
    return brz_dtype_is_nibble(dtype) ? 8 : dtype == BRZ_S8 || dtype == BRZ_U8 ? 4 : 0;
}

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
        if (codes_per_word(weights->dtype))
            weights->blocks[weights->block_count++] =
                (brz_block){k, codes_per_word(weights->dtype)};
    }
    brz_tensor_pack(weights, order);
}

// Whether b has the blocks that brz_cpu_weights_layout gives, with `run` of k side by side, or 0.
static bool is_in_panels(const brz_contraction *p, int run) {
    const brz_block *blocks = p->b.blocks;
    return p->b.block_count == 1 + (run > 0) && blocks[0].dim == brz_axis_n(p) &&
           blocks[0].size == BRZ_PANEL &&
           (!run || (blocks[1].dim == BRZ_AXIS_K && blocks[1].size == run));
}

static bool is_contiguous(const brz_view *view, int axis) {
    return !view->block_count && view->strides[axis] == 1;
}

// The longest run of k, up to `limit`, that divides the groups of both views; 0 if they have none.
static int common_group(const brz_view *first, const brz_view *second, int limit) {
    const int64_t a = brz_group_along_k(first), b = brz_group_along_k(second);
    if (!a && !b) return 0;
    while (a % limit || b % limit) limit--;
    return limit;
}

// Slices of k will be multiples of `grain`.
static brz_words words_of(const brz_contraction *p, int grain) {
    const int count = codes_per_word(p->b.dtype);
    if (!count || grain % count) return BRZ_NO_WORDS;
    if (is_in_panels(p, count)) return BRZ_WORDS_IN_PANELS;
    bool starts_on_bytes = true;
    for (int axis = 0; axis <= brz_axis_n(p); axis++)
        starts_on_bytes &= count == 4 || p->b.strides[axis] % 2 == 0;
    return is_contiguous(&p->b, BRZ_AXIS_K) && starts_on_bytes && p->k % count == 0
               ? BRZ_WORDS_IN_COLUMNS
               : BRZ_NO_WORDS;
}

// Zero points leave the sums after each slice, so a slice must lie within their groups.
static int integer_slice(const brz_contraction *p) {
    return common_group(&p->a_factors.zero_points, &p->b_factors.zero_points, 1024);
}

static brz_blocking integer_form(const brz_hw *hw, const brz_contraction *p) {
    const brz_product_form form = hw->has_vnni                   ? BRZ_BOTH_QUADS
                                  : brz_typical_m(p) <= FEW_ROWS ? BRZ_SHORTS_BY_QUADS
                                                                 : BRZ_BOTH_SHORTS;
    const brz_words words = words_of(p, integer_slice(p));
    const bool a_fits = hw->has_vnni && p->a.dtype == BRZ_U8 && is_contiguous(&p->a, BRZ_AXIS_K) &&
                        p->k % 4 == 0 && integer_slice(p) % 4 == 0;
    const bool needs_sums_of_a = brz_is_present(&p->b_factors.zero_points) || p->b.dtype == BRZ_U8;
    return (brz_blocking){.form = form,
                          .words = words,
                          .packs_a = !a_fits || needs_sums_of_a,
                          .packs_b = words != BRZ_WORDS_IN_PANELS || p->b.dtype != BRZ_S8 ||
                                     form == BRZ_BOTH_SHORTS};
}

// For a b that is decoded or has factors, and for ranges of k that may start anywhere.
static brz_blocking decoding_form(const brz_contraction *p) {
    const int group = common_group(&p->b_factors.scales, &p->b_factors.zero_points, LONGEST_GROUP);
    const brz_words words = p->ends_cut_k || !p->k ? BRZ_NO_WORDS : words_of(p, group);
    const bool in_registers = words && brz_typical_m(p) <= FEW_CODE_ROWS;
    return (brz_blocking){.form = in_registers ? BRZ_CODES : BRZ_ROWS_F32,
                          .words = words,
                          .group = !words  ? 0
                                   : group ? group
                                           : LONGEST_GROUP,
                          .packs_b = !in_registers || words == BRZ_WORDS_IN_COLUMNS};
}

static brz_blocking float_form(const brz_hw *hw, const brz_contraction *p) {
    const brz_view *a = &p->a, *b = &p->b;
    const int type = b->dtype == BRZ_F32 ? 0 : b->dtype == BRZ_F16 ? 1 : 2;
    const bool few_rows = brz_typical_m(p) <= FEW_ROWS;
    const bool by_columns =
        is_contiguous(b, BRZ_AXIS_K) && p->k >= SHORTEST_DOT && brz_typical_m(p) <= FEW_DOT_ROWS;
    const bool by_rows = is_in_panels(p, 0) || is_contiguous(b, brz_axis_n(p));
    const bool is_near = b->dtype == BRZ_F32 && b->strides[BRZ_AXIS_K] * 4 <= NEAR_ROWS;
    const bool both_bf16 = has_dot_of_pairs(hw) && a->dtype == BRZ_BF16 && b->dtype == BRZ_BF16 &&
                           !brz_has_factors(&p->a_factors);

    brz_blocking blocking = {.form = both_bf16 ? BRZ_BOTH_PAIRED : BRZ_ROWS_F32};
    if (has_dot_of_pairs(hw) && b->dtype == BRZ_BF16 && is_in_panels(p, 2))
        blocking.form = both_bf16 ? BRZ_BOTH_PAIRED : BRZ_ROWS_PAIRED;
    else if (by_columns)
        blocking.form = both_bf16 && p->k % 2 == 0 ? BRZ_COLUMNS_PAIRED
                                                   : (brz_product_form)(BRZ_COLUMNS_F32 + type);
    else if (by_rows && (few_rows || is_near))
        blocking.form = (brz_product_form)(BRZ_ROWS_F32 + type);
    else
        blocking.packs_b = true;
    return blocking;
}

// The micro-kernel and the packing. They fix the order of each sum, so threads play no part here.
static brz_blocking choose_form(const brz_hw *hw, const brz_contraction *p) {
    const bool has_ragged_k = p->ends_cut_k || !p->k;
    if (brz_sums_integers(p)) return integer_form(hw, p);
    const bool is_stored_whole = brz_is_wide_float(p->b.dtype) && !brz_has_factors(&p->b_factors);
    brz_blocking blocking = is_stored_whole && !has_ragged_k ? float_form(hw, p) : decoding_form(p);
    const bool a_fits = (brz_takes_pairs(blocking.form) || p->a.dtype == BRZ_F32) &&
                        p->k % brz_k_per_step(blocking.form) == 0;
    blocking.packs_a =
        !a_fits || !is_contiguous(&p->a, BRZ_AXIS_K) || brz_has_factors(&p->a_factors);
    return blocking;
}

// The size, a multiple of `grain`, of `parts` nearly equal parts.
static int part_of(int64_t size, int64_t parts, int grain) {
    return (int)brz_round_up(brz_ceil_div(size, parts), grain);
}

// The largest block that suits the way b is read.
static void limit_block(const brz_hw *hw, const brz_contraction *p, brz_blocking *b) {
    const bool streams_b = !b->packs_b && brz_typical_m(p) <= FEW_ROWS; // so memory sets the pace
    b->m = b->packs_b ? 384 : 192;
    b->n = 512;
    if (b->form == BRZ_CODES) {
        b->k = 4096;
        b->lead = 4096;
    } else if (brz_takes_columns(b->form)) {
        b->k = 4096;
        b->lead = 512;
    } else if (streams_b && !p->b.block_count && brz_size_n(p) > NEAR_ROWS / 4) {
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
    brz_blocking b = choose_form(hw, p);
    limit_block(hw, p, &b);
    b.k = part_of(k, brz_ceil_div(k, b.k), b.group ? b.group : BRZ_MAX_LANES);
    if (brz_takes_integers(b.form) && integer_slice(p)) b.k = integer_slice(p);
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
    memcpy(to, from, offsetof(brz_contraction, chain));
    brz_chain_copy(&to->chain, &from->chain);
    if (brz_size_n(from) <= FEW_COLUMNS && brz_size_m(from) > brz_size_n(from) &&
        !brz_is_present(&from->ends))
        brz_contraction_transpose(to);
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
