#include "gpu/matrix/tiles.h"

#include <math.h>
#include <stdio.h>

#include "gpu/vendors.h"

enum { LEAST_GROUP = 32, MOST_K = 1 << 30 };

// Types of 8 bits or fewer, all of whose values both f16 and bf16 hold.
static bool is_narrow(brz_dtype dtype) { return brz_dtype_bits(dtype) <= 8 && dtype != BRZ_E8M0; }

static bool becomes(brz_dtype dtype, brz_dtype input, brz_math math) {
    const bool may_round =
        math == BRZ_MATH_ANY || math == (input == BRZ_F16 ? BRZ_MATH_F16 : BRZ_MATH_BF16);
    return dtype == input || is_narrow(dtype) || (dtype == BRZ_F32 && may_round);
}

brz_dtype brz_matrix_input_type(const brz_contraction *problem, const brz_view *operand) {
    const brz_dtype a = problem->a.dtype, b = problem->b.dtype;
    if (brz_sums_integers(problem))
        return !is_narrow(a) || !is_narrow(b) ? 0 : operand->dtype == BRZ_U8 ? BRZ_U8 : BRZ_S8;
    const bool has_f32 = a == BRZ_F32 || b == BRZ_F32;
    const bool needs_range =
        a == BRZ_BF16 || b == BRZ_BF16 || (has_f32 && problem->math != BRZ_MATH_F16);
    const brz_dtype input = needs_range ? BRZ_BF16 : BRZ_F16;
    return becomes(a, input, problem->math) && becomes(b, input, problem->math) ? input : 0;
}

// Whether a weight less its zero point is a whole number within 256 of zero, which bf16 holds.
static bool subtracts_exactly(brz_dtype weight, brz_dtype zero_point) {
    if (!brz_dtype_is_integer(weight) || !brz_dtype_is_integer(zero_point)) return false;
    return zero_point == weight
               ? is_narrow(weight)
               : (weight == BRZ_U4 || (weight == BRZ_S4 && zero_point != BRZ_U8)) &&
                     is_narrow(zero_point);
}

static const char *objection(const brz_hw *hw, const brz_contraction *p) {
    const brz_factors *factors = &p->b_factors;
    const brz_dtype a = brz_matrix_input_type(p, &p->a), b = brz_matrix_input_type(p, &p->b);
    if (!a || !(hw->matrix_types & BRZ_TYPE_BIT(a)) || !(hw->matrix_types & BRZ_TYPE_BIT(b)))
        return "the matrix unit does not take these types";
    if (!p->k || p->k > MOST_K || p->ends_cut_k) return "k is empty, over 2^30, or cut into groups";
    if (brz_sums_integers(p))
        return brz_group_along_k(&p->a_factors.zero_points) ||
                       brz_group_along_k(&factors->zero_points)
                   ? "the zero points of integer sums must not vary along k"
                   : NULL;
    if (brz_has_factors(&p->a_factors) || (brz_has_factors(factors) && !brz_matrix_widens(p)))
        return "in f32 sums, only narrow weights may have zero points, or scales along k";
    if (brz_is_present(&factors->zero_points) &&
        !subtracts_exactly(p->b.dtype, factors->zero_points.dtype))
        return "weights less zero points of this type might not be exact in 16 bits";
    if (brz_group_along_k(&factors->scales) % LEAST_GROUP ||
        brz_group_along_k(&factors->zero_points) % LEAST_GROUP)
        return "groups along k must be multiples of 32";
    return NULL;
}

const brz_matrix_unit *brz_matrix_accept_product(const brz_hw *hw, const brz_tuning *tuning,
                                                 const brz_contraction *problem,
                                                 brz_choices *choices) {
    const brz_matrix_unit *unit = brz_matrix_accept(hw, tuning, choices);
    const char *why = unit ? objection(hw, problem) : NULL;
    if (why) brz_decline(choices, "%s", why);
    return why ? NULL : unit;
}

static int input_bytes(const brz_contraction *problem) {
    return brz_sums_integers(problem) ? 1 : 2;
}

// The stages and the scales; and later the warps' slabs.
int brz_matrix_shared_bytes(const brz_matrix_unit *unit, const brz_contraction *problem,
                            const brz_config *config) {
    const brz_matrix_tile *t = &unit->tiles[config->variant];
    const int stages = t->stages * (t->m + t->n) * config->tile_k * input_bytes(problem);
    const int scales = brz_is_present(&problem->b_factors.scales) ? (t->stages + 1) * t->n : 0;
    const int slabs = t->warps_m * unit->block_m * (t->n + 8 * t->warps_n);
    return (int)brz_greater(stages + scales * (int)sizeof(float), slabs * (int)sizeof(float));
}

// The model counts the cycles of one multiprocessor.
enum {
    COPY_LATENCY = 900,
    STEP_LATENCY = 120,   // of a barrier and the first reads
    LAUNCH_CYCLES = 3200, // of the kernel that adds up the slices
    MEMORY_BYTES_PER_CYCLE = 13,
    STORED_PER_CYCLE = 8, // sums
    WIDENED_PER_CYCLE = 24,
    MOST_SPLITS = 256,
    MOST_WAVES = 4, // beyond which the last wave matters little; this also bounds scratch
};

typedef struct candidate {
    const brz_matrix_tile *tile;
    int64_t count, steps, resident;
    double busy; // how long a step occupies the multipliers or, if longer, the memory
} candidate;

// Of `together` work-groups on a multiprocessor. The more work they have, the more latency it
// hides.
static double wave_cycles(const candidate *c, int64_t steps, int64_t together) {
    const double latency = STEP_LATENCY + (double)COPY_LATENCY / (c->tile->stages - 1);
    const double ending = COPY_LATENCY + (double)c->tile->m * c->tile->n / STORED_PER_CYCLE;
    return together ? (double)steps * hypot(c->busy * (double)together, latency) + ending : 0;
}

static double cycles(const brz_hw *hw, const brz_contraction *problem, const candidate *c,
                     int splits) {
    const int64_t each = brz_ceil_div(c->count * splits, hw->units), waves = each / c->resident;
    const int64_t steps = brz_ceil_div(c->steps, splits);
    const double loop = (double)waves * wave_cycles(c, steps, c->resident) +
                        wave_cycles(c, steps, each % c->resident);
    if (splits == 1) return loop;
    const double partials = (double)splits * (double)brz_space_count(&problem->chain.space);
    return loop + LAUNCH_CYCLES + 2 * sizeof(float) * partials / MEMORY_BYTES_PER_CYCLE / hw->units;
}

// Tiles that read the same part of an operand share its cost.
static double busy_cycles(const brz_matrix_unit *unit, const brz_contraction *problem,
                          const brz_matrix_tile *t, int tile_k) {
    const int64_t m = brz_typical_m(problem), n = brz_size_n(problem);
    const double bits = (double)brz_lesser(m, t->m) / (double)brz_ceil_div(n, t->n) *
                            brz_dtype_bits(problem->a.dtype) +
                        (double)brz_lesser(n, t->n) / (double)brz_ceil_div(m, t->m) *
                            brz_dtype_bits(problem->b.dtype);
    const double rate = unit->multipliers * t->efficiency * 2 / input_bytes(problem);
    const double widening = brz_matrix_widens(problem) ? (double)t->n / WIDENED_PER_CYCLE : 0;
    return tile_k * fmax(t->m * t->n / rate + widening, bits / 8 / MEMORY_BYTES_PER_CYCLE);
}

static void offer(const brz_matrix_unit *unit, brz_config config, int splits, double cost,
                  brz_choices *choices) {
    config.splits = splits;
    config.cost = cost;
    snprintf(config.label, sizeof config.label, splits > 1 ? "%s %dx%dx%d split %d" : "%s %dx%dx%d",
             unit->name, config.tile_m, config.tile_n, config.tile_k, splits);
    brz_offer(choices, &config);
}

// Whole, and in the cheapest number of slices, none empty, if there is room for several.
static void offer_splits(const brz_hw *hw, const brz_matrix_unit *unit,
                         const brz_contraction *problem, const candidate *c,
                         const brz_config *config, brz_choices *choices) {
    offer(unit, *config, 1, cycles(hw, problem, c, 1), choices);
    const int64_t room = brz_cuts_m(problem) ? 0 : MOST_WAVES * c->resident * hw->units / c->count;
    int best = 0;
    for (int wanted = 2; wanted <= brz_lesser(brz_lesser(c->steps, room), MOST_SPLITS);
         wanted += 1 + wanted / 8) {
        const int splits = (int)brz_ceil_div(c->steps, brz_ceil_div(c->steps, wanted));
        if (!best || cycles(hw, problem, c, splits) < cycles(hw, problem, c, best)) best = splits;
    }
    if (best) offer(unit, *config, best, cycles(hw, problem, c, best), choices);
}

void brz_matrix_offer_tiles(const brz_hw *hw, const brz_contraction *problem,
                            brz_choices *choices) {
    const brz_matrix_unit *unit = brz_hw_matrix_unit(hw);
    const brz_factors *factors = &problem->b_factors;
    const int64_t groups =
        brz_group_along_k(&factors->scales) | brz_group_along_k(&factors->zero_points);
    // Scales need each step's sums apart, and integers' zero points need totals.
    const bool has_zero_points =
        brz_is_present(&problem->a_factors.zero_points) || brz_is_present(&factors->zero_points);
    const int sets_of_sums =
        brz_is_present(&factors->scales) || (has_zero_points && brz_sums_integers(problem)) ? 2 : 1;
    for (const brz_matrix_tile *t = unit->tiles; t->m; t++) {
        brz_config config = {.tile_m = t->m,
                             .tile_n = t->n,
                             .tile_k = t->depth / input_bytes(problem),
                             .stages = t->stages,
                             .variant = (int)(t - unit->tiles)};
        while (groups % config.tile_k) config.tile_k /= 2;
        const int threads = t->warps_m * t->warps_n * unit->lanes;
        const int shared_bytes = brz_matrix_shared_bytes(unit, problem, &config);
        if (threads > hw->max_group_size || shared_bytes > hw->shared_bytes ||
            sets_of_sums * t->m * t->n / threads > unit->most_sums)
            continue;
        const candidate c = {.tile = t,
                             .count = brz_row_blocks(problem, t->m) *
                                      brz_ceil_div(brz_size_n(problem), t->n),
                             .steps = brz_ceil_div(problem->k, config.tile_k),
                             .resident = brz_lesser(t->resident, hw->shared_bytes / shared_bytes),
                             .busy = busy_cycles(unit, problem, t, config.tile_k)};
        offer_splits(hw, unit, problem, &c, &config, choices);
    }
    if (!choices->count)
        brz_decline(choices, "no tile fits work-groups of %d threads and %d bytes of shared memory",
                    hw->max_group_size, hw->shared_bytes);
}
