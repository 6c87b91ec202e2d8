// Local response normalisation across channels, in one pass each way. A thread loads its tile with
// HALO more channels on both sides. Backward, it also works out the responses of the RADIUS
// channels next to its own. Threads share nothing.
#define LOADED (TILE_C + 2 * HALO)
#define MARGIN (BACKWARD ? RADIUS : 0)

BRZ_KERNEL(THREADS) window_channels(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    follow_previous_kernel();
    if (tile_of_thread(args) >= args->tiles) return;
    const place corner = corner_of(args, tile_of_thread(args));

    float x[TILE_W][LOADED], dy[TILE_W][LOADED], results[TILE];
    bool inside[LOADED];
    FOR (c, LOADED, PIECE_C)
        FOR (w, TILE_W, PIECE_W) {
            const place p = moved(corner, c - HALO, 0, w);
            float piece[PIECE], second[PIECE] = {0.0f};
            read_piece(args, p, piece, second);
            FOR (i, PIECE_C, 1)
                FOR (j, PIECE_W, 1) {
                    const bool is_stored_whole = CHANNELS_LAST && c >= HALO && c < HALO + BATCH;
                    inside[c + i] = is_stored_whole || (p.c >= 0 && p.c < channel_count(args));
                    x[w + j][c + i] = inside[c + i] ? piece[i + j] : 0.0f;
                    dy[w + j][c + i] = second[i + j];
                }
        }
    FOR (w, TILE_W, 1) {
        float responses[LOADED], shares[LOADED];
        FOR (i, TILE_C + 2 * MARGIN, 1) {
            const int c = HALO - MARGIN + i;
            float squares = 0.0f, lowered;
            FOR (k, 2 * RADIUS + 1, 1) squares += x[w][c - RADIUS + k] * x[w][c - RADIUS + k];
            responses[c] = response(args, squares, &lowered);
            shares[c] = inside[c] ? dy[w][c] * x[w][c] * lowered : 0.0f;
        }
        FOR (i, TILE_C, 1) {
            const int c = HALO + i;
            float sum = 0.0f;
            FOR (k, BACKWARD ? 2 * RADIUS + 1 : 0, 1) sum += shares[c - RADIUS + k];
            results[CELL(i, 0, w)] = BACKWARD ? dy[w][c] * responses[c] +
                                                    2.0f * args->scale * args->power * x[w][c] * sum
                                              : x[w][c] * responses[c];
        }
    }
    store_tile(args, corner, results, results);
}
