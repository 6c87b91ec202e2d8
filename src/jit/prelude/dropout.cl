// Dropout's random numbers: Philox4x32-10, which gives four for each four elements.
typedef struct {
    brz_u32 words[4];  // the seed, then the offset
    brz_u32 threshold; // the least draw that is kept
    float factor;      // 0: nothing is kept
} brz_lottery;

BRZ_FN brz_lottery brz_lottery_of(float probability, const float *words) {
    brz_lottery lottery;
    BRZ_EACH(4, 1) lottery.words[i] = brz_as_bits(words[i]);
    const float p = probability > 0.0f && probability < 1.0f ? probability : 0.0f;
    const float scaled = p * 4294967296.0f;
    lottery.threshold = (brz_u32)scaled + ((float)(brz_u32)scaled < scaled);
    lottery.factor = probability >= 1.0f ? 0.0f : real_reciprocal(1.0f - p);
    return lottery;
}

BRZ_FN void brz_philox(brz_u32 *counter, brz_u32 key0, brz_u32 key1) {
    BRZ_EACH(10, 1) {
        const brz_u64 a = (brz_u64)counter[0] * 0xd2511f53u, b = (brz_u64)counter[2] * 0xcd9e8d57u;
        counter[0] = (brz_u32)(b >> 32) ^ counter[1] ^ (key0 + i * 0x9e3779b9u);
        counter[1] = (brz_u32)b;
        counter[2] = (brz_u32)(a >> 32) ^ counter[3] ^ (key1 + i * 0xbb67ae85u);
        counter[3] = (brz_u32)a;
    }
}

// For 1, 2 or 4 elements from `position` on, which is a multiple of their `count`.
BRZ_FN void brz_drop(brz_lottery lottery, bool is_legacy, brz_u64 position, int count, float *x,
                     float *kept) {
    const brz_u32 low = (brz_u32)position & ~3u, high = (brz_u32)(position >> 32);
    brz_u32 draws[4] = {lottery.words[2], lottery.words[3], low, high};
    if (is_legacy) draws[0] = low, draws[1] = low + 1, draws[3] = low + 3;
    brz_philox(draws, lottery.words[0], lottery.words[is_legacy ? 0 : 1]);
    BRZ_EACH(count, 1) {
        const int word = is_legacy ? 2 : ((int)position & (4 - count)) + i;
        const brz_u32 draw = word & 2   ? (word & 1 ? draws[3] : draws[2])
                             : word & 1 ? draws[1]
                                        : draws[0];
        const bool keeps = draw >= lottery.threshold && lottery.factor != 0.0f;
        x[i] = keeps ? x[i] * lottery.factor : 0.0f;
        kept[i] = keeps ? 1.0f : 0.0f;
    }
}
