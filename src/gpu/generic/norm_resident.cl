// A channel norm that reads memory once. A cluster of `splits` work-groups sweeps whole groups of
// channels, and keeps their elements in shared memory from the sums to the output.
//
// Sums merge over a channel's threads, then over a group's channels, then over the cluster. For the
// last two, and for the coefficients, thread t stands for the work-group's channel t. A barrier
// separates each step from the next; the cluster's second one keeps the memory alive for its peers.
#define ELEMENT(type, name, at) brz_read(type, args->name, brz_offset_##name(args, at))
#define ADDRESS(name, at) (args->name + (brz_i64)brz_offset_##name(args, at) * (16 / WIDTH))
#define STASHED (1 + BACKWARD)
#define AT_ONCE (HAS_CLUSTERS ? 8 : 1) // cells whose reads are in flight together

// Rows of the board, once the threads have merged.
enum { OF_CHANNELS = 0, OF_GROUPS = 3, CENTRE = 6, SLOPE, OFFSET, GAIN };
#define CELL(row, channel) (board + (row)*THREADS + (channel))

typedef struct {
    bool exists, leads; // the second: it is the first of its group
    int leader;
    brz_coord at, group; // [sample, channel] and [sample, group]
    float scale, shift, mean, inverse;
} channel;

BRZ_FN float inverse_deviation(const brz_args *args, float variance) {
    return real_reciprocal(real_sqrt(variance + args->epsilon));
}

BRZ_FN channel own_channel(const brz_args *args) {
    const int span = (int)args->across * STATES, own = brz_thread() < span ? brz_thread() : 0;
    const brz_index index = (args->first_group + brz_group()) / args->splits * span + own;
    const brz_index channels = brz_dim(args, CHANNEL_AXIS);
    channel c = {brz_thread() < span, false, own - own % (int)args->group_size};
    c.leads = c.exists && c.leader == own;
    c.at.i[0] = c.group.i[0] = index / channels;
    c.at.i[1] = index % channels;
    c.group.i[1] = c.at.i[1] / args->group_size;
    c.scale = 1.0f;
#if SCALE_TYPE
    c.scale = ELEMENT(SCALE_TYPE, scale, c.at);
#endif
#if SHIFT_TYPE
    c.shift = ELEMENT(SHIFT_TYPE, shift, c.at);
#endif
#if BACKWARD
    c.mean = ELEMENT(BRZ_F32, mean, c.group);
    c.inverse = inverse_deviation(args, ELEMENT(BRZ_F32, variance, c.group));
#endif
    return c;
}

BRZ_FN void fill_stash(const brz_args *args, sweep s, BRZ_SHARED uint4 *stash) {
    for (; s.left; stash += STASHED * THREADS) {
        const brz_coord at = take_run(args, &s);
        start_copy(stash, ADDRESS(src, at));
#if BACKWARD
        start_copy(stash + THREADS, ADDRESS(gradient, at));
#endif
    }
}

// A row of the board, for each column of the thread's runs.
BRZ_FN void read_row(BRZ_SHARED const float *board, int row, int side, float *values) {
    BRZ_EACH(WIDTH, 1) values[i] = *CELL(row, side * STATES + i % STATES);
}

BRZ_FN void sum_channels(const brz_args *args, sweep s, int side, BRZ_SHARED const uint4 *stash,
                         BRZ_SHARED float *board) {
    const float count = (float)s.left;
    sums all;
    clear_sums(&all);
    if (BACKWARD) {
        read_row(board, CENTRE, side, all.centre);
        brz_barrier();
    }
    await_copies();
    if (!BACKWARD && s.left) unpack_run(SRC_TYPE, *stash, all.centre);
    UNROLL_BY_FOUR
    for (; s.left; s.left--, stash += STASHED * THREADS) {
        float x[WIDTH], gradient[WIDTH];
        unpack_run(SRC_TYPE, *stash, x);
        if (BACKWARD) unpack_run(GRADIENT_TYPE, stash[THREADS], gradient);
        add_run(&all, BACKWARD ? gradient : x, x);
    }
    float states[WIDTH * FIELDS];
    merge_slot(args, &s, board, &all, count, states);
    if (s.has_slot && !s.level) BRZ_EACH(STATES * FIELDS, 1)
    *CELL(OF_CHANNELS + i % FIELDS, side * STATES + i / FIELDS) = states[i];
}

// Leaves the gradient's sums in the channel's cells, weighted by its scale.
BRZ_FN void weigh_sums(const brz_args *args, const channel *c, brz_index split,
                       BRZ_SHARED float *board) {
    BRZ_EACH(2, 1) {
        BRZ_SHARED float *cell = CELL(OF_CHANNELS + i, brz_thread());
        const float sum = i ? *cell * c->inverse : *cell;
        *cell = sum * c->scale;
#if WRITES_SUMS
        const brz_index result = c->at.i[0] * brz_dim(args, CHANNEL_AXIS) + c->at.i[1];
        brz_write(BRZ_F32, args->partials, (i * args->splits + split) * args->results + result,
                  sum);
#endif
    }
}

// Merges `count` states: of neighbouring channels, or of one cell in each peer. Means are merged as
// distances from the first.
BRZ_FN void merge_cells(BRZ_SHARED const float *first, int count, bool of_peers, float *state) {
    const float pivot = BACKWARD ? 0.0f : of_peers ? read_peer(first, 0) : *first;
    BRZ_EACH(FIELDS, 1) state[i] = 0.0f;
    for (int done = 0; done < count; done += AT_ONCE) {
        float others[AT_ONCE * FIELDS];
        BRZ_EACH(AT_ONCE * FIELDS, 1) {
            const int item = min(done + i / FIELDS, count - 1);
            BRZ_SHARED const float *row = first + i % FIELDS * THREADS;
            others[i] = of_peers ? read_peer(row, item) : row[item];
        }
        BRZ_EACH(AT_ONCE, 1) {
            others[i * FIELDS] -= pivot;
            if (done + i < count) merge(state, others + i * FIELDS);
        }
    }
    state[0] += pivot;
}

BRZ_FN void write_coefficients(const brz_args *args, channel c, bool writes_statistics,
                               BRZ_SHARED float *board) {
    float state[FIELDS];
    merge_cells(CELL(OF_GROUPS, c.leader), (int)args->splits, true, state);
#if !BACKWARD
    const float variance = state[SQUARES] * args->share;
    c.mean = state[MEAN];
    c.inverse = inverse_deviation(args, variance);
#if MEAN_TYPE
    if (writes_statistics) {
        brz_write(BRZ_F32, args->mean, brz_offset_mean(args, c.group), c.mean);
        brz_write(BRZ_F32, args->variance, brz_offset_variance(args, c.group), variance);
    }
#endif
#endif
    const float gain = c.scale * c.inverse, factor = -c.inverse * args->share;
    *CELL(CENTRE, brz_thread()) = c.mean;
    *CELL(SLOPE, brz_thread()) = BACKWARD ? factor * state[1] * c.inverse : gain;
    *CELL(OFFSET, brz_thread()) = BACKWARD ? factor * state[0] : c.shift;
    *CELL(GAIN, brz_thread()) = gain;
}

BRZ_FN void apply(const brz_args *args, sweep s, int side, BRZ_SHARED const uint4 *stash,
                  BRZ_SHARED const float *board) {
    float centre[WIDTH], slope[WIDTH], offset[WIDTH], gain[WIDTH];
    read_row(board, CENTRE, side, centre);
    read_row(board, SLOPE, side, slope);
    read_row(board, OFFSET, side, offset);
    read_row(board, GAIN, side, gain);
    uint4 ahead[STASHED];
    BRZ_EACH(STASHED, 1) ahead[i] = stash[i * THREADS];
    BRZ_ROLLED
    while (s.left) {
        const brz_coord at = take_run(args, &s);
        float x[WIDTH], gradient[WIDTH];
        unpack_run(SRC_TYPE, ahead[0], x);
        if (BACKWARD) unpack_run(GRADIENT_TYPE, ahead[BACKWARD], gradient);
        stash += s.left ? STASHED * THREADS : 0;
        BRZ_EACH(STASHED, 1) ahead[i] = stash[i * THREADS];
        BRZ_EACH(WIDTH, 1) {
            x[i] = (x[i] - centre[i]) * slope[i] + offset[i];
            if (BACKWARD) x[i] += gain[i] * gradient[i];
        }
        brz_epilogue(args, at, x);
    }
}

BRZ_KERNEL_RESIDENT(THREADS, RESIDENT) norm_resident(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    BRZ_SHARED_ARRAY(float, board, BOARD_FLOATS);
    DECLARE_STASH(stash);
    const sweep s = start_sweep(args);
    const int side = s.has_slot ? s.side : 0;
    follow_previous_kernel();

    fill_stash(args, s, stash + brz_thread());
    const channel c = own_channel(args);
    if (BACKWARD) {
        *CELL(CENTRE, brz_thread()) = c.mean;
        brz_barrier();
    }
    sum_channels(args, s, side, stash + brz_thread(), board);
    brz_barrier();
    if (BACKWARD) {
        if (c.exists) weigh_sums(args, &c, s.split, board);
        brz_barrier();
    }
    if (c.leads) {
        float state[FIELDS];
        merge_cells(CELL(OF_CHANNELS, c.leader), (int)args->group_size, false, state);
        BRZ_EACH(FIELDS, 1) * CELL(OF_GROUPS + i, c.leader) = state[i];
    }
    cluster_barrier();
    if (c.exists) write_coefficients(args, c, c.leads && !s.split, board);
    cluster_arrive();
    brz_barrier();
    apply(args, s, side, stash + brz_thread(), board);
    cluster_wait();
}
