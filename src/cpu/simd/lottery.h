// Dropout's random numbers: Philox4x32-10, with one counter in each lane.
#pragma once

#include "cpu/simd/elements.h"

REAL_FN words high_product(words x, uint32_t factor) {
    typedef uint64_t products __attribute__((vector_size(8 * LANES)));
    return __builtin_convertvector(__builtin_convertvector(x, products) * factor >> 32, words);
}

// The four draws for each of the blocks of four that hold positions first + lane step.
REAL_FN void philox(const brz_lottery *lottery, int64_t first, int64_t step, words draws[4]) {
    words low = {0}, high = {0};
    for (int lane = 0; lane < LANES; lane++, first += step) {
        low[lane] = (uint32_t)first & ~3u;
        high[lane] = (uint32_t)(first >> 32);
    }
    const bool is_legacy = lottery->is_legacy;
    words a = is_legacy ? low : (words){0} + lottery->words[2], c = low;
    words b = is_legacy ? low + 1 : (words){0} + lottery->words[3], d = is_legacy ? low + 3 : high;
    uint32_t key0 = lottery->words[0], key1 = lottery->words[!is_legacy];
    for (int round = 0; round < 10; round++, key0 += 0x9e3779b9u, key1 += 0xbb67ae85u) {
        const words next_a = high_product(c, 0xcd9e8d57u) ^ b ^ key0, next_b = c * 0xcd9e8d57u;
        c = high_product(a, 0xd2511f53u) ^ d ^ key1;
        d = a * 0xd2511f53u;
        a = next_a;
        b = next_b;
    }
    draws[0] = is_legacy ? c : a;
    draws[1] = is_legacy ? c : b;
    draws[2] = c;
    draws[3] = is_legacy ? c : d;
}

static void draw(const brz_lottery *lottery, int64_t first, int64_t step, int count, float *kept) {
    for (int done = 0; done < count;) {
        // Neighbours use all four draws of each lane; otherwise each element needs a lane.
        const int64_t position = first + done * step;
        words draws[4];
        philox(lottery, position, step == 1 ? 4 : step, draws);
        real keeps[4];
        for (int i = 0; i < 4; i++)
            keeps[i] = real_select(draws[i] >= lottery->threshold, real_of(1), real_of(0));
        if (step != 1) {
            for (int lane = 0; lane < LANES && done < count; lane++, done++)
                kept[done] = keeps[(position + lane * step) & 3][lane];
            continue;
        }
        float in_order[LANES][4];
        for (int lane = 0; lane < LANES; lane++)
            for (int i = 0; i < 4; i++) in_order[lane][i] = keeps[i][lane];
        const int skipped = (int)(position & 3),
                  taken = (int)brz_lesser(4 * LANES - skipped, count - done);
        memcpy(kept + done, &in_order[0][skipped], (size_t)taken * sizeof *kept);
        done += taken;
    }
}
