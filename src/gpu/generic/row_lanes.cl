// What the row kernels share: LANES threads work on one row, and combine their values.
//
// A work-group has LINES such teams. A team's lanes are neighbours, unless ACROSS: then the teams
// are, and each takes WIDTH rows that lie side by side in memory.
enum { SOFTMAX, LOG_SOFTMAX, LAYER_NORM, RMS_NORM };
#define IS_NORM (FUNCTION >= LAYER_NORM)
#define LINES (THREADS / LANES)
#define ROWS_HELD (ACROSS ? WIDTH : 1)
#define MINUS_INFINITY brz_as_float(0xff800000u)
// clang-format off
#define EACH(i, count) BRZ_UNROLL for (int i = 0; i < (count); i++)
// clang-format on

BRZ_FN int own_lane() { return ACROSS ? brz_thread() / LINES : brz_thread() % LANES; }
BRZ_FN int own_line() { return ACROSS ? brz_thread() % LINES : brz_thread() / LANES; }

// The next kernel may take its places while this one drains, but touches no memory until then.
BRZ_FN void await_previous_kernel() {
#if STARTS_EARLY
    asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

typedef struct {
    BRZ_SHARED float *board; // BOARD_FLOATS of them
    int turn;
} team;

// The maximum passes over NaN, which reaches the result through the sum instead.
BRZ_FN float joined(bool is_max, float a, float b) { return is_max ? fmax(a, b) : a + b; }

// combine() gives every lane the same bits: for each of `count` values, up to 2 ROWS_HELD, the
// lanes' maximum or sum. The whole work-group must call it.
#if defined(__CUDA_ARCH__) && !ACROSS
#define WARPS ((LANES + 31) / 32)
#define BOARD_FLOATS (2 * 2 * 32)

BRZ_FN float butterfly(bool is_max, float x, int lanes) {
    BRZ_UNROLL
    for (int apart = lanes / 2; apart; apart /= 2)
        x = joined(is_max, x, __shfl_xor_sync(0xffffffffu, x, apart));
    return x;
}

// Calls take turns between two halves of the board, so that one barrier is enough.
BRZ_FN void combine(team *t, bool is_max, int count, float *x) {
    EACH(i, count) x[i] = butterfly(is_max, x[i], LANES < 32 ? LANES : 32);
    if (WARPS == 1) return;
    float *board = t->board + t->turn * (BOARD_FLOATS / 2);
    t->turn ^= 1;
    if (brz_thread() % 32 == 0) EACH(i, count) board[i * 32 + brz_thread() / 32] = x[i];
    brz_barrier();
    const int warp = own_line() * WARPS + brz_thread() % WARPS;
    EACH(i, count) x[i] = butterfly(is_max, board[i * 32 + warp], WARPS);
}
#else
#define LEADERS (LANES > 64 ? 16 : LANES > 8 ? 4 : 1)
#define BOARD_FLOATS (2 * ROWS_HELD * (THREADS + LINES * LEADERS))

// Leaders gather the lanes' values, and then every lane gathers the leaders'.
BRZ_FN void combine(team *t, bool is_max, int count, float *x) {
#if LANES > 1
    const int apart = ACROSS ? LINES : 1;
    BRZ_SHARED float *own = t->board + brz_thread();
    BRZ_SHARED float *led = t->board + 2 * ROWS_HELD * THREADS + own_line();
    EACH(i, count) own[i * THREADS] = x[i];
    brz_barrier();
    if (own_lane() < LEADERS) {
        EACH(i, count) {
            float all = x[i];
            for (int lane = LEADERS; lane < LANES; lane += LEADERS)
                all = joined(is_max, all, own[i * THREADS + lane * apart]);
            led[(i * LEADERS + own_lane()) * LINES] = all;
        }
    }
    brz_barrier();
    EACH(i, count) {
        x[i] = led[i * LEADERS * LINES];
        EACH(l, LEADERS - 1) x[i] = joined(is_max, x[i], led[(i * LEADERS + l + 1) * LINES]);
    }
#endif
}
#endif
