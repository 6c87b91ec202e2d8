// A fast 64-bit hash, for keys and checksums. It is no defence against forgery.
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t brz_hash_mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ state >> 29;
}

// Four independent lanes of 8 bytes, so that the multiplications overlap.
static inline uint64_t brz_hash(uint64_t seed, const void *data, size_t bytes) {
    const unsigned char *at = data;
    uint64_t lanes[4] = {seed, seed + 1, seed + 2, seed + 3}, words[4];
    size_t left = bytes;
    for (; left >= sizeof words; left -= sizeof words, at += sizeof words) {
        memcpy(words, at, sizeof words);
        for (int i = 0; i < 4; i++) lanes[i] = brz_hash_mix(lanes[i], words[i]);
    }
    memset(words, 0, sizeof words);
    if (left) memcpy(words, at, left);
    uint64_t hash = bytes;
    for (int i = 0; i < 4; i++) hash = brz_hash_mix(hash, brz_hash_mix(lanes[i], words[i]));
    return brz_hash_mix(hash, 0);
}
