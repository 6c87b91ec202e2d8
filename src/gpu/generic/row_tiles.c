#include "gpu/generic/row_tiles.h"

#include <stdio.h>

#include "jit/injector.h"

enum {
    MIN_THREADS = 64,
    SMALL_GROUP = 128,
    USUAL_GROUP = 256,
    MAX_THREADS = 1024,
    MAX_CLUSTER = 8,
    MIN_VALUES = 8,      // and larger counts are multiples of it: each is another kernel
    MIN_NEIGHBOURS = 8,  // lanes that read adjacent runs
    UNIT_THREADS = 2048, // that a multiprocessor holds, at most
    UNIT_REGISTERS = 65536,
    BASE_REGISTERS = 24, // for addresses and summaries
    LONG_CHAIN = 64,     // instructions: it is unrolled over all the values that a lane holds
};

typedef struct sizing {
    const brz_hw *hw;
    const brz_row *problem;
    brz_choices *choices;
    bool across;
    int width, most_threads, chain_registers;
    int64_t length, side, rows; // `side` counts the rows along the axis before the last
} sizing;

bool brz_row_goes_across(const brz_row *problem) {
    return brz_row_is_strided(problem) && !brz_row_sums_columns(problem);
}

// Across, each of a run's values needs a summary of its own, so runs are shorter.
int brz_row_run_width(const brz_row *problem) {
    const brz_view *x = &problem->views[BRZ_ROW_X];
    const bool across = brz_row_goes_across(problem);
    return brz_view_run_width(x, problem->chain.space.rank - 1 - across, across ? 4 : 8);
}

int brz_row_sure_values(const brz_config *config) {
    return config->variant == BRZ_ROW_HELD ? (int)brz_greater(config->tile_k - MIN_VALUES, 0) : 0;
}

bool brz_row_has_clusters(const brz_hw *hw) {
    return hw->dialect == BRZ_DIALECT_CUDA && hw->generation >= 90;
}

static int power_of_two_for(int64_t count, int most) {
    int power = 1;
    while (power < count && power < most) power *= 2;
    return power;
}

// An estimate, which becomes the compiler's limit. If it is too low, the configuration gives way.
static int registers_for(const sizing *s, int variant, int values) {
    const brz_row *problem = s->problem;
    // Softmax's gradient takes so little arithmetic that 16-bit values can stay in their pairs,
    // which lets a second block of a cluster share the unit.
    if (variant == BRZ_ROW_CLUSTER && problem->function == BRZ_ROW_SOFTMAX && s->width == 8 &&
        !problem->chain.step_count && brz_row_is_backward(problem) &&
        brz_dtype_bits(problem->views[BRZ_ROW_DY].dtype) == 16)
        return BASE_REGISTERS - 8 + values;
    const int arrays = 1 + brz_row_is_backward(problem) + brz_row_has(problem, BRZ_ROW_RESIDUAL) +
                       brz_row_has(problem, BRZ_ROW_DIFF_SCALE) +
                       brz_row_has(problem, BRZ_ROW_DIFF_SHIFT);
    const int addresses = s->across || s->width == 2 ? values : 0;
    return BASE_REGISTERS + arrays * values + addresses + s->chain_registers;
}

// The runs that a row makes, or across, each of `width` rows.
static int64_t runs_in_row(const sizing *s) {
    return s->across ? s->length : brz_ceil_div(s->length, s->width);
}

static void offer(const sizing *s, int variant, int lanes, int threads, int values) {
    static const char *const names[] = {"held", "cluster", "split"};
    const int registers = (int)brz_round_up(registers_for(s, variant, values), 8);
    const int resident = (int)brz_lesser(UNIT_REGISTERS / registers, UNIT_THREADS) / threads;
    if (!resident && threads > USUAL_GROUP) return;
    brz_config config = {.variant = variant,
                         .tile_m = threads / lanes,
                         .tile_n = lanes,
                         .tile_k = values,
                         .stages = (int)brz_greater(resident, 1)};
    snprintf(config.label, sizeof config.label, "%s%s %dx%dx%d", names[variant],
             s->across ? " across" : "", config.tile_m, lanes, values);
    for (int c = 0; c < s->choices->count; c++) {
        const brz_config *other = &s->choices->configs[c];
        if (other->variant == variant && other->tile_n == lanes && other->tile_k == values) return;
    }
    brz_offer(s->choices, &config);
}

// Across, teams come first: enough of them to read whole sectors.
static int most_lanes(const sizing *s, int threads) {
    return threads /
           (s->across ? power_of_two_for(brz_ceil_div(s->side, s->width), MIN_NEIGHBOURS) : 1);
}

// One team holds a whole row, with `values` in each lane or fewer, before rounding up.
static void offer_held(const sizing *s, int values) {
    const int64_t runs = runs_in_row(s);
    const int most = most_lanes(s, s->most_threads);
    int64_t wanted = brz_ceil_div(runs * s->width, values);
    if (!s->across) wanted = brz_greater(wanted, brz_lesser(runs, MIN_NEIGHBOURS));
    if (wanted > most) return;

    const int lanes = power_of_two_for(wanted, most);
    const int64_t needed = brz_ceil_div(runs, lanes) * s->width;
    const int least = s->across || brz_row_sums_columns(s->problem) ? USUAL_GROUP : SMALL_GROUP;
    // With the columns' sums a value takes five registers, so it pays to round up less.
    const bool is_tight = brz_row_sums_columns(s->problem) && s->width <= MIN_VALUES / 2;
    offer(s, BRZ_ROW_HELD, lanes, (int)brz_lesser(brz_greater(lanes, least), s->most_threads),
          needed < MIN_VALUES ? power_of_two_for(needed, MIN_VALUES)
                              : (int)brz_round_up(needed, is_tight ? MIN_VALUES / 2 : MIN_VALUES));
}

static void offer_cluster(const sizing *s, int lanes, int values) {
    const int64_t pieces = brz_ceil_div(s->length, lanes * values);
    if (brz_row_has_clusters(s->hw) && !s->across && !brz_row_sums_columns(s->problem) &&
        !s->problem->given_statistics && pieces > 1 && pieces <= MAX_CLUSTER &&
        s->rows * pieces * lanes <= 1 << 30) // which is one launch
        offer(s, BRZ_ROW_CLUSTER, lanes, lanes, values);
}

void brz_row_choose(const brz_hw *hw, const brz_tuning *tuning, const void *row,
                    brz_choices *choices) {
    const brz_row *problem = row;
    (void)tuning;
    if (hw->max_group_size < MIN_THREADS) {
        brz_decline(choices, "work-groups have %d threads, under %d", hw->max_group_size,
                    MIN_THREADS);
        return;
    }
    const brz_space *space = &problem->chain.space;
    sizing s = {.hw = hw,
                .problem = problem,
                .choices = choices,
                .across = brz_row_goes_across(problem),
                .width = brz_row_run_width(problem),
                .length = space->dims[space->rank - 1],
                .side = space->dims[space->rank - 2]};
    s.rows = brz_space_count(space) / s.length;
    s.most_threads = s.across ? USUAL_GROUP : MAX_THREADS;
    while (s.most_threads > hw->max_group_size) s.most_threads /= 2;
    const brz_site site = {.width = s.width, .rows = 1, .min_batch = s.width, .max_batch = 8};
    const brz_needs needs = brz_injector_needs(hw, &problem->chain, &site);
    s.chain_registers = (int)brz_greater(needs.preferred.registers, 8);

    // The more a lane holds, the more bytes are in flight; but a small problem is quicker spread
    // out.
    const bool holds_two = brz_row_is_backward(problem) || brz_row_has(problem, BRZ_ROW_RESIDUAL);
    const int most = needs.instructions > LONG_CHAIN ? MIN_VALUES : holds_two ? 16 : 32;
    if (brz_space_count(space) <= (int64_t)hw->units * MAX_THREADS * MIN_VALUES)
        offer_held(&s, MIN_VALUES);
    // A quarter more values are better than twice the lanes, half of them empty.
    const int stretched = most > MIN_VALUES ? most + most / 4 : most;
    if (s.length <= 2 * USUAL_GROUP * most) offer_held(&s, stretched);
    for (int lanes = USUAL_GROUP; lanes <= MAX_THREADS && s.length > 2 * USUAL_GROUP * most;
         lanes *= 2)
        offer_cluster(&s, lanes, most);
    offer_held(&s, stretched);
    offer_held(&s, most);
    if (most > MIN_VALUES) offer_held(&s, most / 2);
    if (most == 16) offer_held(&s, 32);
    for (int lanes = 2 * USUAL_GROUP; lanes <= MAX_THREADS && holds_two; lanes *= 2)
        offer_cluster(&s, lanes, 2 * most);
    const int threads = (int)brz_lesser(USUAL_GROUP, s.most_threads);
    offer(&s, BRZ_ROW_SPLIT, most_lanes(&s, threads), threads, (int)brz_lesser(most, 16));

    // The last resort has nothing to give way to, but itself with more registers.
    brz_config roomy = choices->configs[choices->count - 1];
    roomy.stages /= 2;
    brz_extend_label(&roomy, " roomy");
    if (hw->dialect == BRZ_DIALECT_CUDA && roomy.stages) brz_offer(choices, &roomy);
}
