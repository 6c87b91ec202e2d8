// Costs are in cycles. The constants were fitted together to timings such as bench/cost_model.py
// takes, on an H100.
#include "gpu/nvidia/sm90/cost.h"

#include <math.h>

#include "gpu/nvidia/sm90/operands.h"

#define TILE_ELEMENTS_PER_CYCLE 32.0    // that the tensor cores advance by one step of K
#define NARROWING_GAIN 0.55             // of their time for the columns that a tile leaves out
#define LOADED_BYTES_PER_CYCLE 540.0    // what more or fewer bytes from L2 change in a step
#define STRADDLING_BYTES_PER_CYCLE 32.4 // the most that arrive, if box rows straddle sectors
#define L2_BYTES_PER_CYCLE 4650.0       // to all blocks, if no two ask for a line together
#define DRAM_BYTES_PER_CYCLE 1810.0
#define FILLING_CYCLES 1.6      // for a row that the copy engine completes with zeros
#define FILTER_ROW_CYCLES 3.2   // that a halo's block waits before it starts
#define PAIRED_STEP_CYCLES 41.0 // that a lone warpgroup waits for a pair's slower producer
#define REFILL_CYCLES 125.0     // between a lone warpgroup's tiles
#define BUSY_CYCLES 880.0       // to start and end a whole card of blocks
#define PAIR_CYCLES 275.0       // to launch and synchronise one
#define SPLIT_CYCLES 3300.0     // likewise, with the waits for its slowest block
#define LAUNCH_CYCLES 3850.0    // of the kernel that adds slices up
#define HANDOVER_CYCLES 2400.0  // for each 128 x 128 sums that a leg writes or reads
#define LATE_TURN_CYCLES 6000.0 // that legs cost warpgroups which take turns, by upsetting them

static double epilogue_cycles(const brz_contraction *problem, const brz_sm90_tile *tile,
                              const brz_sm90_fit *fit) {
    // Two warps on a scheduler hide each other's latencies.
    const double per_instruction = tile->cooperative ? 1.0 : 1.54;
    const int instructions = fit->instructions + (fit->rolled ? 16 : 0);
    const double store = !fit->dst_is_mapped ? 13 * per_instruction : fit->buffers > 1 ? 6.0 : 7.9;
    // More sums leave fewer registers for batches, and less of the ring to cover the wait.
    const double crowding = brz_sm90_accumulators(tile) > 128 ? 1.36 : 1;
    return 360 + crowding * tile->m * brz_sm90_result_n(problem, tile->n) / 128.0 *
                     (store + per_instruction * instructions);
}

// What rows of this pitch lose by straddling sectors of 32 bytes, or only lines. Those that are not
// aligned at all are repacked, to whole lines.
static double straddling(int64_t pitch_bytes) {
    return pitch_bytes % 16 || pitch_bytes % 128 == 0 ? 0 : pitch_bytes % 32 ? 1 : 0.65;
}

static int64_t pitch_bytes(const brz_view *input, int outer_axis) {
    return brz_greater(input->strides[outer_axis], input->strides[BRZ_AXIS_K]) *
           brz_dtype_bytes(input->dtype);
}

static double step_bytes(const brz_contraction *problem, const brz_sm90_tile *tile, int sharers) {
    return 128.0 * ((double)brz_lesser(brz_size_m(problem), tile->m) +
                    (double)brz_lesser(brz_size_n(problem), tile->n) / sharers);
}

// What a step takes beyond the tensor cores' own time is contention, for L2 and for power.
static double step_cycles(const brz_sm90_work *work, const brz_sm90_tile *tile, int sharers) {
    const brz_contraction *problem = work->product;
    const double bytes = step_bytes(problem, tile, sharers);
    const double usual =
        tile->step_cycles + (tile->consumers == 1 && sharers > 1 ? PAIRED_STEP_CYCLES : 0);
    // Each tap's last step may be short of channels.
    const double filled_rows =
        work->pixel_bytes % 128 ? bytes / (double)brz_round_up(work->pixel_bytes, 128) : 0;
    const int64_t a_pitch =
        work->pixel_bytes ? work->pixel_bytes : pitch_bytes(&problem->a, brz_axis_m(problem));
    const double slow_rows =
        (double)brz_lesser(brz_size_m(problem), tile->m) * straddling(a_pitch) +
        (double)brz_lesser(brz_size_n(problem), tile->n) / sharers *
            straddling(pitch_bytes(&problem->b, brz_axis_n(problem)));
    return fmax(fmax(usual, 128 * slow_rows / STRADDLING_BYTES_PER_CYCLE),
                tile->m * tile->n / TILE_ELEMENTS_PER_CYCLE) +
           (bytes - 128 * tile->m - 64 * tile->n) / LOADED_BYTES_PER_CYCLE +
           FILLING_CYCLES * filled_rows;
}

// A cluster lies within one group of about 16 multiprocessors, so large ones leave more idle.
int brz_sm90_usable_units(const brz_hw *hw, int cluster) {
    const int units = cluster <= 2 ? hw->units : hw->units * (cluster <= 4 ? 29 : 27) / 32;
    return (int)brz_greater(units / cluster, 1) * cluster;
}

// Groups of rows leave half a tile unfilled, on average.
int64_t brz_sm90_count_tiles(const brz_contraction *problem, const brz_sm90_tile *tile,
                             int sharers) {
    const int height = tile->m * sharers;
    const int64_t most = brz_row_blocks(problem, height);
    const int64_t least = brz_greater(brz_ceil_div(brz_size_m(problem), height),
                                      brz_lesser(brz_size_batch(problem), brz_size_m(problem)));
    return (brz_cuts_m(problem) ? (most + least + 1) / 2 : most) * sharers *
           brz_ceil_div(brz_size_n(problem), brz_sm90_result_n(problem, tile->n));
}

// The narrowest that takes no more waves. Split blocks are not persistent, so they get no second.
int brz_sm90_best_width(const brz_hw *hw, const brz_contraction *problem,
                        const brz_config *config) {
    const brz_sm90_tile *tile = &brz_sm90_tiles[config->variant];
    const int64_t n = brz_size_n(problem), units = brz_sm90_usable_units(hw, config->cluster);
    const int64_t blocks =
        brz_sm90_count_tiles(problem, tile, config->cluster / config->splits) * config->splits;
    const int64_t room =
        config->splits > 1 ? brz_greater(blocks, units) : brz_round_up(blocks, units);
    const int64_t across = room / (blocks / brz_ceil_div(n, tile->n));
    return (int)brz_greater(brz_round_up(brz_ceil_div(n, across), BRZ_SM90_WIDTH_STEP),
                            tile->n - 3 * BRZ_SM90_WIDTH_STEP);
}

static brz_sm90_tile narrowed(const brz_config *config) {
    brz_sm90_tile tile = brz_sm90_tiles[config->variant];
    const int width = brz_sm90_width(config);
    tile.step_cycles -= (int)(NARROWING_GAIN * tile.m * (tile.n - width) / TILE_ELEMENTS_PER_CYCLE);
    tile.n = width;
    return tile;
}

static double handover_cycles(const brz_sm90_tile *tile) {
    return HANDOVER_CYCLES * tile->m * tile->n / (128 * 128);
}

// A shorter share ends sooner, but leaves more legs for one block to add up.
int brz_sm90_best_share(const brz_hw *hw, const brz_contraction *problem,
                        const brz_config *config) {
    enum { MOST_STEPS = 1 << 20 }; // those of a wave are counted in 31 bits
    const brz_sm90_tile *tile = &brz_sm90_tiles[config->variant];
    const int64_t steps = brz_ceil_div(problem->k, config->tile_k);
    const int64_t room = hw->units / config->cluster;
    const int64_t left =
        brz_sm90_count_tiles(problem, tile, config->cluster) / config->cluster % room;
    const double balanced = sqrt((double)steps * handover_cycles(tile) / tile->step_cycles);
    const int64_t legs = brz_greater((int64_t)((double)steps / balanced + 0.5), 2);
    const int64_t share = brz_greater(brz_ceil_div(left * steps, room), brz_ceil_div(steps, legs));
    return left && share < steps && steps <= MOST_STEPS ? (int)share : 0;
}

// `load` is the share of the card that is busy. Fewer blocks keep fewer bytes in flight.
static double memory_cycles(const brz_sm90_work *work, int64_t steps, double load) {
    const brz_contraction *problem = work->product;
    const double m = (double)brz_typical_m(problem), n = (double)brz_size_n(problem);
    const double rows = m / (double)work->a_rereads +
                        n * (1 + brz_is_present(&problem->twin)) / (double)work->b_rereads;
    const double read = rows * 128 * (double)steps * (1 + 0.67 * (1 - load));
    return (double)brz_size_batch(problem) * (read + 2 * m * n) / DRAM_BYTES_PER_CYCLE;
}

// To add up the splits or slices of K.
static double merge_cycles(const brz_contraction *problem, const brz_config *config, double load) {
    if (config->splits > 1)
        return SPLIT_CYCLES + (4.4 * config->tile_n + 890 * load) * (config->splits - 1);
    if (!config->slices) return 0;
    const double bytes = 4.0 * config->slices * (double)brz_space_count(&problem->chain.space);
    return LAUNCH_CYCLES + bytes / DRAM_BYTES_PER_CYCLE;
}

double brz_sm90_estimate(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_fit *fit,
                         const brz_config *config, double own_step_cycles) {
    const brz_contraction *problem = work->product;
    const brz_sm90_tile used = narrowed(config), *tile = &used;
    const int sharers = config->cluster / config->splits;
    const int units = brz_sm90_usable_units(hw, config->cluster);
    const int64_t parts = config->splits * brz_greater(config->slices, 1);
    const int64_t blocks = brz_sm90_count_tiles(problem, tile, sharers) * parts;
    const int64_t steps = brz_ceil_div(problem->k, config->tile_k);
    const double waves = (double)brz_ceil_div(blocks, units);
    const double legs = config->share ? (double)steps / config->share : 1;
    const double load = fmin((double)blocks * legs, units) / hw->units;

    const double step = own_step_cycles > 0 ? own_step_cycles : step_cycles(work, tile, sharers);
    const double main_loop = (double)brz_ceil_div(steps, parts) * step;
    const double epilogue = epilogue_cycles(problem, &brz_sm90_tiles[config->variant], fit);
    const double whole = main_loop + epilogue;
    const bool takes_turns = tile->consumers > 1 && !tile->cooperative && waves > 1;
    double compute = whole + (waves - 1) * (takes_turns ? fmax(main_loop, whole / 2) : whole);
    if (tile->consumers == 1) compute += (waves - 1) * REFILL_CYCLES;
    if (config->strips) compute += (double)steps * tile->n * FILTER_ROW_CYCLES;
    if (config->share) {
        // Legs are at different depths of K, so L2 cannot answer several of them at once.
        const double wave_bytes = step_bytes(problem, tile, sharers) * load * hw->units;
        const double handovers = (1 + ceil(legs)) * handover_cycles(tile);
        compute += config->share * fmax(step, wave_bytes / L2_BYTES_PER_CYCLE) - main_loop;
        compute +=
            takes_turns ? fmax(handovers + epilogue - main_loop, 0) + LATE_TURN_CYCLES : handovers;
    }
    const double memory = epilogue + memory_cycles(work, steps, load);
    // The two bounds never overlap perfectly.
    return sqrt(compute * compute + memory * memory) + merge_cycles(problem, config, load) +
           BUSY_CYCLES * load * load + (sharers > 1 ? PAIR_CYCLES : 0);
}
