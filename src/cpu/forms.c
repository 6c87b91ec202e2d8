#include "cpu/forms.h"

#include "core/tensor.h"
#include "cpu/cpu.h"

enum {
    FEW_DOT_ROWS = 12,   // as BRZ_FEW_ROWS, where b is then read by columns
    FEW_CODE_ROWS = 9,   // likewise, where b is decoded
    SHORTEST_DOT = 32,   // below this, adding up the lanes costs more than the products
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
    if (weights->dims[n] > BRZ_FEW_COLUMNS) {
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

int brz_integer_slice(const brz_contraction *p) {
    return common_group(&p->a_factors.zero_points, &p->b_factors.zero_points, 1024);
}

static brz_blocking integer_form(const brz_hw *hw, const brz_contraction *p) {
    const brz_product_form form = hw->has_vnni                       ? BRZ_BOTH_QUADS
                                  : brz_typical_m(p) <= BRZ_FEW_ROWS ? BRZ_SHORTS_BY_QUADS
                                                                     : BRZ_BOTH_SHORTS;
    const brz_words words = words_of(p, brz_integer_slice(p));
    const bool a_fits = hw->has_vnni && p->a.dtype == BRZ_U8 && is_contiguous(&p->a, BRZ_AXIS_K) &&
                        p->k % 4 == 0 && brz_integer_slice(p) % 4 == 0;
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
    const bool few_rows = brz_typical_m(p) <= BRZ_FEW_ROWS;
    const bool by_columns =
        is_contiguous(b, BRZ_AXIS_K) && p->k >= SHORTEST_DOT && brz_typical_m(p) <= FEW_DOT_ROWS;
    const bool by_rows = is_in_panels(p, 0) || is_contiguous(b, brz_axis_n(p));
    const bool is_near = b->dtype == BRZ_F32 && b->strides[BRZ_AXIS_K] * 4 <= BRZ_NEAR_ROWS;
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

brz_blocking brz_choose_form(const brz_hw *hw, const brz_contraction *p) {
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
