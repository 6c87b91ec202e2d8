#include <string.h>

#include "cpu/reference/problem.h"

static void philox(uint32_t counter[4], uint32_t key[2]) {
    for (int round = 0; round < 10; round++) {
        const uint64_t first = UINT64_C(0xD2511F53) * counter[0];
        const uint64_t second = UINT64_C(0xCD9E8D57) * counter[2];
        const uint32_t next[4] = {(uint32_t)(second >> 32) ^ counter[1] ^ key[0], (uint32_t)second,
                                  (uint32_t)(first >> 32) ^ counter[3] ^ key[1], (uint32_t)first};
        memcpy(counter, next, sizeof next);
        key[0] += 0x9E3779B9;
        key[1] += 0xBB67AE85;
    }
}

uint32_t ref_older_draw(uint32_t seed, uint64_t position) {
    const uint32_t low = (uint32_t)(position / 4 * 4);
    uint32_t counter[4] = {low, low + 1, low, low + 3};
    philox(counter, (uint32_t[]){seed, seed});
    return counter[2];
}

uint32_t ref_dropout_draw(const ref_problem *problem, uint64_t position) {
    const ref_argument *seed = ref_argument_in(problem, BRZ_DROPOUT_SEED);
    const ref_argument *offset = ref_argument_in(problem, BRZ_DROPOUT_OFFSET);
    const uint64_t block = position / 4 * 4;
    const uint32_t low = (uint32_t)block;
    if (seed->tensor->dtype == BRZ_S32)
        return ref_older_draw(*(const uint32_t *)seed->data, position);
    const uint64_t key = *(const uint64_t *)seed->data;
    const uint64_t skipped = offset ? *(const uint64_t *)offset->data : 0;
    uint32_t counter[4] = {(uint32_t)skipped, (uint32_t)(skipped >> 32), low,
                           (uint32_t)(block >> 32)};
    philox(counter, (uint32_t[]){(uint32_t)key, (uint32_t)(key >> 32)});
    return counter[position % 4];
}

static double probability_in(const ref_problem *problem) {
    const ref_step *step = problem->steps;
    while (step->op->algorithm != BRZ_DROPOUT) step++;
    const double given = *(const float *)step->operand->data;
    return given > 0 ? given : 0;
}

bool ref_dropout_keeps(const ref_problem *problem, const int64_t *index) {
    const double p = probability_in(problem);
    return p == 0 || ref_dropout_draw(problem, (uint64_t)ref_offset(problem->dst->tensor, index)) >
                         p * UINT32_MAX;
}

ref_range ref_dropout(const ref_problem *problem, ref_range x, const int64_t *index) {
    if (!ref_dropout_keeps(problem, index)) return ref_exactly(0);
    const ref_range rest =
        ref_pairwise(BRZ_SUB, ref_exactly(1), ref_exactly(probability_in(problem)));
    return ref_pairwise(BRZ_MUL, x, ref_pairwise(BRZ_DIV, ref_exactly(1), rest));
}
