// `depth` threads take one statistic. They merge its partial results, over the splits and the
// group's channels, through shared memory; after one more barrier they share out the channels and
// write their coefficients.
enum { CENTRE, SLOPE, OFFSET, GAIN, INVERSE_DEVIATION };

// Sums that are outputs too are scaled afterwards: their group has one channel.
#define WEIGHS_SUMS (BACKWARD & !WRITES_SUMS)

BRZ_FN float partial(const brz_args *args, int field, brz_index split, brz_index result) {
    const brz_index plane = field * args->splits + split;
    return brz_read(BRZ_F32, args->partials, plane * args->results + result);
}

BRZ_FN float scale_at(const brz_args *args, brz_coord channel) {
    float scale = 1.0f;
#if HAS_SCALE
    brz_load_scale(args, channel, &scale);
#endif
    return scale;
}

// Means are merged as distances from the first, which is returned.
BRZ_FN float gather(const brz_args *args, brz_coord first_channel, brz_index first_result,
                    int level, float *state) {
    const float pivot = BACKWARD ? 0.0f : partial(args, 0, 0, first_result);
    UNROLL_BY_FOUR
    for (brz_index item = level; item < args->splits * args->group_size; item += args->depth) {
        const brz_index split = item / args->group_size, member = item % args->group_size;
        brz_coord channel = first_channel;
        channel.i[BRZ_COL] += member;
        const float weight = WEIGHS_SUMS ? scale_at(args, channel) : 1.0f;
        float fields[FIELDS];
        BRZ_EACH(FIELDS, 1) fields[i] = weight * partial(args, i, split, first_result + member);
        fields[0] -= pivot;
        merge(state, fields);
    }
    return pivot;
}

BRZ_KERNEL(THREADS) norm_coefficients(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, MERGE_FLOATS);
    BRZ_SHARED_ARRAY(float, totals, 2 * THREADS);
    const int depth = (int)args->depth, across = THREADS / depth;
    const int side = brz_thread() % across, level = brz_thread() / across;
    const brz_index wanted = (args->first_group + brz_group()) * across + side;
    const bool exists = wanted < args->statistics;
    const brz_index statistic = exists ? wanted : 0, first_result = statistic * args->group_size;
    const brz_coord group = {{statistic / args->groups, statistic % args->groups}};
    const brz_coord first_channel = {{group.i[BRZ_ROW], group.i[BRZ_COL] * args->group_size}};
    follow_previous_kernel();

    float mean = 0.0f, variance = 0.0f, state[FIELDS] = {0.0f};
#if HAS_STATISTICS && (BACKWARD || !HAS_PARTIALS)
    mean = brz_read(BRZ_F32, args->mean, brz_offset_mean(args, group));
    variance = brz_read(BRZ_F32, args->variance, brz_offset_variance(args, group));
#endif
#if HAS_PARTIALS
    const float pivot = gather(args, first_channel, first_result, level, state);
    merge_threads(board, state, level, depth, across);
    if (!level) BRZ_EACH(2, 1) totals[2 * side + i] = state[i];
    brz_barrier();
    BRZ_EACH(2, 1) state[i] = totals[2 * side + i];
#endif
    if (!exists) return;
#if HAS_PARTIALS && !BACKWARD
    mean = pivot + state[MEAN];
    variance = state[SQUARES] * args->share;
#if HAS_STATISTICS
    if (!level) brz_write(BRZ_F32, args->mean, brz_offset_mean(args, group), mean);
    if (!level) brz_write(BRZ_F32, args->variance, brz_offset_variance(args, group), variance);
#endif
#endif
    const float inverse = real_reciprocal(real_sqrt(variance + args->epsilon));

    for (brz_index member = level; member < args->group_size; member += depth) {
        brz_coord channel = first_channel;
        channel.i[BRZ_COL] += member;
        const float gain = scale_at(args, channel) * inverse;
        float values[] = {mean, gain, 0.0f, gain, inverse};
#if HAS_SHIFT
        brz_load_shift(args, channel, values + OFFSET);
#endif
#if BACKWARD
        const float factor = -(WRITES_SUMS ? gain : inverse) * args->share;
        values[OFFSET] = factor * state[0];
        values[SLOPE] = factor * (state[1] * inverse) * inverse;
#endif
#if HAS_DIFF_SCALE
        const float diff_scale = state[1] * inverse;
        brz_store_diff_scale(args, channel, &diff_scale);
#endif
#if HAS_DIFF_SHIFT
        brz_store_diff_shift(args, channel, state);
#endif
        BRZ_EACH(BACKWARD ? INVERSE_DEVIATION + 1 : GAIN, 1)
        brz_write(BRZ_F32, args->result, i * args->pitch + first_result + member, values[i]);
    }
}
