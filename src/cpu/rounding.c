// Stochastic rounding on the CPU, a row at a time.
#include "plan/rounding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/workers.h"

typedef struct rounding_run {
    const brz_rounding *problem;
    float *values;
    uint32_t seed;
} rounding_run;

// Philox4x32-10, as dropout uses it with an s32 seed.
static uint32_t draw(uint32_t seed, uint32_t block) {
    uint32_t words[4] = {block, block + 1, block, block + 3};
    for (uint32_t round = 0; round < 10; round++) {
        const uint64_t a = words[0] * UINT64_C(0xd2511f53), b = words[2] * UINT64_C(0xcd9e8d57);
        words[0] = (uint32_t)(b >> 32) ^ words[1] ^ (seed + round * 0x9e3779b9u);
        words[1] = (uint32_t)b;
        words[2] = (uint32_t)(a >> 32) ^ words[3] ^ (seed + round * 0xbb67ae85u);
        words[3] = (uint32_t)a;
    }
    return words[2];
}

// `noise` is a fraction of the format's last place, in units of 2^-32.
static float rounded(float x, const brz_float_format *format, uint32_t noise) {
    if (isnan(x)) return x;
    const int dropped = 23 - format->fraction_bits;
    float magnitude = fabsf(x);
    uint32_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    bits = (bits + (noise >> (32 - dropped))) >> dropped << dropped;
    memcpy(&magnitude, &bits, sizeof bits);
    if (magnitude > format->largest) magnitude = format->largest;
    return copysignf(magnitude < format->least_normal ? 0 : magnitude, x);
}

static void round_row(const void *context, int worker, int64_t row) {
    (void)worker;
    const rounding_run *run = context;
    const brz_rounding *p = run->problem;
    const int last = p->space.rank - 1, bits = brz_rounding_bits(p), parts = 32 / bits;
    float *values = run->values + row * p->space.dims[last];
    int64_t start = 0, drawn = -1;
    for (int axis = last - 1; axis >= 0; row /= p->space.dims[axis--])
        start += brz_view_axis_offset(&p->dst, axis, row % p->space.dims[axis]);

    uint32_t word = 0;
    for (int64_t col = 0; col < p->space.dims[last]; col++) {
        const int64_t position = start + brz_view_axis_offset(&p->dst, last, col);
        const int64_t block = position / parts & ~3;
        if (block != drawn) word = draw(run->seed, (uint32_t)(drawn = block));
        values[col] =
            rounded(values[col], &p->format, word >> position % parts * bits << (32 - bits));
    }
}

static brz_status run_rounding(const void *state, brz_stream *stream, const brz_ref *args) {
    const brz_rounding *p = state;
    rounding_run run = {p, brz_place_address(p->values, args), 0};
    memcpy(&run.seed, brz_place_address(p->seed.place, args), sizeof run.seed);
    const int64_t count = brz_space_count(&p->space);
    brz_share_units(stream->device, brz_workers_for(&stream->device->hw, 20 * (double)count),
                    count / p->space.dims[p->space.rank - 1], round_row, &run);
    return BRZ_OK;
}

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning, (void)problem;
    brz_offer(choices, &(brz_config){.label = "rows"});
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    brz_rounding *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    *task = *(const brz_rounding *)problem;
    return brz_plan_add(plan, (brz_task){.run = run_rounding, .state = task});
}

const brz_impl brz_cpu_rounding = {"cpu:rounding", choose, emit};
