// The online softmax, and where a share of it waits to be merged (attention_parts.h).
#define HIDDEN brz_as_float(0xff800000u) // -infinity

// e^(score - pivot). Subtracting first keeps a mask of -REAL_MAX from overflowing.
BRZ_FN float weight_of(float score, float pivot) {
    return score == HIDDEN ? 0.0f : real_exp2((score - pivot) * 1.44269504f);
}

// A row that saw no key gives zeros, even if it took 0 times a NaN that another row sees.
BRZ_FN void normalise(float *sums, int count, float total, float divisor) {
    const float inverse = real_reciprocal(divisor);
    BRZ_EACH(count, 1) sums[i] = total == 0.0f ? 0.0f : sums[i] * inverse;
}

#ifdef HAS_PARTIALS
#define SUMMARY (-4) // the column of a row's maximum and total

BRZ_FN brz_index partial_at(const brz_args *args, int split, brz_index query, int column) {
    return (query * args->splits + split) * args->partial_pitch + column - SUMMARY;
}
#endif
