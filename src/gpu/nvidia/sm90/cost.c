// Costs are in cycles. The constants were fitted together to timings such as bench/cost_model.py
// takes, on an H200.
#include "gpu/nvidia/sm90/cost.h"

#include <math.h>

#include "gpu/nvidia/sm90/operands.h"

#define TILE_ELEMENTS_PER_CYCLE 32.0    // that the tensor cores advance by one step of K
#define NARROWING_GAIN 0.81             // of their time for the columns that a tile leaves out
#define STRADDLING_BYTES_PER_CYCLE 40.0 // the most that arrive, if box rows straddle sectors
#define L2_BYTES_PER_CYCLE 5460.0       // to all blocks, if no two ask for a line together
#define MERGED_READERS 13.0             // so many more readers of a line cost as much as one
#define DRAM_BYTES_PER_CYCLE 2290.0
#define SEAM_BYTES 330.0        // as if moved, where two tiles write parts of a sector
#define STRADDLING_CYCLES 0.59  // for a row that straddles sectors
#define FILLING_CYCLES 0.83     // for one that the copy engine completes with zeros
#define GATHERING_CYCLES 0.65   // for a pixel of A's patches
#define LOCATING_CYCLES 650.0   // that the producer takes to find a step of B's patches
#define INSTRUCTION_CYCLES 0.74 // of the post-ops, for each value of a thread
#define PLAIN_STORE_CYCLES 20.0 // to store that value
#define STORE_CYCLES 10.0       // or to hand it to the copy engine
#define TEAMWORK 0.65           // two warps on a scheduler hide each other's latencies
#define CROWDING 1.2            // more sums leave fewer registers for batches, and a shorter ring
#define FILTER_ROW_CYCLES 3.1   // that a halo's block waits before it starts
#define PAIRED_DOWN_CYCLES 41.0 // that a step waits for the slower block of a pair
#define PAIRED_ACROSS_CYCLES 14.0
#define REFILL_CYCLES 312.0     // between a lone warpgroup's tiles
#define PARTIAL_WAVE_GAIN 0.21  // of a wave's time, if nearly all of it is empty
#define BUSY_CYCLES 1160.0      // to start and end a whole card of blocks
#define LATE_START_CYCLES 696.0 // if blocks find no room until the previous kernel's end
#define SPLIT_CYCLES 487.0      // to wait for the slowest split
#define PART_CYCLES 3.3         // for each column of each part that splits send
#define LAUNCH_CYCLES 3850.0    // of the kernel that adds slices up
#define HANDOVER_CYCLES 1730.0  // for each 128 x 128 sums that a leg writes or reads
#define LATE_TURN_CYCLES 3040.0 // that legs cost warpgroups which take turns, by upsetting them
#define SPARSE_LOSS 0.51        // of memory's speed, if few blocks keep few bytes in flight

static double epilogue_cycles(const brz_contraction *problem, const brz_sm90_tile *tile,
                              const brz_sm90_fit *fit) {
    const int instructions = fit->instructions + (fit->rolled ? 16 : 0);
    const double store =
        !fit->dst_is_mapped ? PLAIN_STORE_CYCLES : STORE_CYCLES * (fit->buffers > 1 ? 1 : 1.25);
    const double values = tile->m * brz_sm90_result_n(problem, tile->n) / 128.0;
    return values * (store + INSTRUCTION_CYCLES * instructions) *
           (tile->cooperative ? TEAMWORK : 1) * (brz_sm90_accumulators(tile) > 128 ? CROWDING : 1);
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

// The rows of 128 bytes that a block asks for in a step, on average.
typedef struct loads {
    double a_rows, b_rows;
} loads;

static loads loads_of(const brz_contraction *problem, const brz_config *config) {
    return (loads){(double)brz_lesser(brz_size_m(problem), config->tile_m) /
                       brz_sm90_sharers_across(config),
                   (double)brz_lesser(brz_size_n(problem), brz_sm90_width(config)) /
                       brz_sm90_sharers_down(config)};
}

// Of one block, if L2 keeps up with it.
static double step_cycles(const brz_sm90_work *work, const brz_sm90_tile *tile,
                          const brz_config *config, loads own) {
    const brz_contraction *problem = work->product;
    const double bytes = 128 * (own.a_rows + own.b_rows);
    const double usual = tile->step_cycles + (config->cluster == config->splits ? 0
                                              : config->abreast ? PAIRED_ACROSS_CYCLES
                                                                : PAIRED_DOWN_CYCLES);
    // The last step of K, or of each tap, may be short.
    const int64_t run = work->pixel_bytes
                            ? work->pixel_bytes
                            : problem->k * brz_dtype_bytes(brz_sm90_input_type(problem));
    const bool is_filled = run % 128 && !brz_sm90_overlap(problem, work->pixel_bytes);
    const int64_t a_pitch =
        work->pixel_bytes ? work->pixel_bytes : pitch_bytes(&problem->a, brz_axis_m(problem));
    const double slow_rows = own.a_rows * straddling(a_pitch) +
                             own.b_rows * straddling(pitch_bytes(&problem->b, brz_axis_n(problem)));
    const double least = work->b_is_patches ? LOCATING_CYCLES : 0;
    return fmax(fmax(usual, 128 * slow_rows / STRADDLING_BYTES_PER_CYCLE), least) +
           STRADDLING_CYCLES * slow_rows +
           (is_filled ? FILLING_CYCLES * bytes / (double)brz_round_up(run, 128) : 0) +
           (work->pixel_bytes ? GATHERING_CYCLES * own.a_rows : 0);
}

// Blocks that ask for a line at about the same time are partly answered together. So sharing
// gains most on the operand that has the fewest readers in a wave (sm90_pipeline.cuh).
static double l2_bytes(const brz_hw *hw, const brz_contraction *problem, const brz_config *config,
                       loads own) {
    const double height = config->tile_m * brz_sm90_sharers_down(config);
    const double room = (double)hw->units / config->cluster;
    const double across = (double)brz_sm90_clusters_across(problem, config);
    const double b_readers = fmin(ceil((double)brz_typical_m(problem) / height),
                                  fmax(BRZ_SM90_BAND_ROWS / height, room / across));
    const double a_readers = fmin(across, room / b_readers);
    return 128 * (own.a_rows / (1 + (a_readers - 1) / MERGED_READERS) +
                  own.b_rows / (1 + (b_readers - 1) / MERGED_READERS));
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
    const int64_t left = brz_sm90_count_tiles(problem, config) / config->cluster % room;
    const double balanced = sqrt((double)steps * handover_cycles(tile) / tile->step_cycles);
    const int64_t legs = brz_greater((int64_t)((double)steps / balanced + 0.5), 2);
    const int64_t share = brz_greater(brz_ceil_div(left * steps, room), brz_ceil_div(steps, legs));
    return left && share < steps && steps <= MOST_STEPS ? (int)share : 0;
}

// `load` is the share of the card that is busy.
static double memory_cycles(const brz_sm90_work *work, int64_t steps, double load) {
    const brz_contraction *problem = work->product;
    const double m = (double)brz_typical_m(problem), n = (double)brz_size_n(problem);
    const double rows = m / (double)work->a_rereads +
                        n * (1 + brz_is_present(&problem->twin)) / (double)work->b_rereads;
    const double read = rows * 128 * (double)steps * (1 + SPARSE_LOSS * (1 - load));
    return (double)brz_size_batch(problem) * (read + 2 * m * n) / DRAM_BYTES_PER_CYCLE;
}

// Rows of dst that are not aligned leave a sector to two tiles, which L2 may fetch for each.
static double seam_cycles(const brz_hw *hw, const brz_contraction *problem, const brz_sm90_fit *fit,
                          int width) {
    if (!fit->buffers || fit->dst_is_mapped || !brz_sm90_dst_passes(hw, problem)) return 0;
    const int64_t seams = brz_size_batch(problem) * brz_size_m(problem) *
                          ((brz_size_n(problem) - 1) / brz_sm90_result_n(problem, width));
    return (double)seams * SEAM_BYTES / DRAM_BYTES_PER_CYCLE;
}

// To add up the splits or slices of K.
static double merge_cycles(const brz_contraction *problem, const brz_config *config) {
    if (config->splits > 1)
        return SPLIT_CYCLES + PART_CYCLES * config->tile_n * (config->splits - 1);
    if (!config->slices) return 0;
    const double bytes = 4.0 * config->slices * (double)brz_space_count(&problem->chain.space);
    return LAUNCH_CYCLES + bytes / DRAM_BYTES_PER_CYCLE;
}

static double starting_cycles(const brz_config *config, double load) {
    const bool is_late = load > 0.5 && !config->residents;
    return BUSY_CYCLES * load * load + LATE_START_CYCLES * is_late;
}

// Two bounds never overlap perfectly.
static double both(double a, double b) { return sqrt(a * a + b * b); }

double brz_sm90_estimate(const brz_hw *hw, const brz_sm90_work *work, const brz_sm90_fit *fit,
                         const brz_config *config, double own_step_cycles) {
    const brz_contraction *problem = work->product;
    const brz_sm90_tile used = narrowed(config), *tile = &used;
    const int units = brz_sm90_usable_units(hw, config->cluster);
    const int64_t parts = config->splits * brz_greater(config->slices, 1);
    const int64_t blocks = brz_sm90_count_tiles(problem, config) * parts;
    const int64_t steps = brz_ceil_div(problem->k, config->tile_k);
    const double waves = (double)brz_ceil_div(blocks, units);
    const double legs = config->share ? (double)steps / config->share : 1;
    const double load = fmin((double)blocks * legs, units) / hw->units;

    const loads own = loads_of(problem, config);
    const double l2_cycles_per_byte = load * hw->units / L2_BYTES_PER_CYCLE; // of each block
    double step = own_step_cycles;
    if (step == 0) {
        const double alone = step_cycles(work, tile, config, own);
        const double l2 = l2_bytes(hw, problem, config, own) * l2_cycles_per_byte;
        step = sqrt(both(alone * alone, l2 * l2)); // these overlap better
    }
    const double main_loop = (double)brz_ceil_div(steps, parts) * step;
    const double epilogue = epilogue_cycles(problem, &brz_sm90_tiles[config->variant], fit);
    const double whole = main_loop + epilogue;
    const bool takes_turns =
        ((tile->consumers > 1 && !tile->cooperative) || config->residents > 1) && waves > 1;
    const double spared =
        waves > 1 && !config->share ? PARTIAL_WAVE_GAIN * (waves - (double)blocks / units) : 0;
    double compute =
        whole + (waves - 1 - spared) * (takes_turns ? fmax(main_loop, whole / 2) : whole);
    if (tile->consumers == 1) compute += (waves - 1) * REFILL_CYCLES;
    if (config->strips) compute += (double)steps * tile->n * FILTER_ROW_CYCLES;
    if (config->share) {
        // Legs are at different depths of K, so L2 cannot answer several of them at once.
        const double l2 = 128 * (own.a_rows + own.b_rows) * l2_cycles_per_byte;
        const double handovers = (1 + ceil(legs)) * handover_cycles(tile);
        compute += config->share * fmax(step, l2) - main_loop;
        compute +=
            takes_turns ? fmax(handovers + epilogue - main_loop, 0) + LATE_TURN_CYCLES : handovers;
    }
    const double memory =
        epilogue + memory_cycles(work, steps, load) + seam_cycles(hw, problem, fit, tile->n);
    return both(compute, memory) + merge_cycles(problem, config) + starting_cycles(config, load);
}
