// A thread rounds one value at random, in place, as plan/rounding.h defines. Threads share nothing.
#define PARTS (32 / RANDOM_BITS)

BRZ_KERNEL(THREADS) round_at_random(BRZ_PARAMETERS) {
    const brz_args unpacked = BRZ_ARGUMENTS, *args = &unpacked;
    const brz_index index = (args->first_group + brz_group()) * THREADS + brz_thread();
    if (index >= args->count) return;
    const float x = brz_read(BRZ_F32, args->values, index);
    if (x != x) return;

    const brz_coord at = locate(args, index, brz_dim(args, BRZ_COL));
    const brz_index position = brz_offset_position(args, at);
    const brz_u32 block = (brz_u32)(position / PARTS) & ~3u;
    brz_u32 draws[4] = {block, block + 1, block, block + 3};
    float seed;
    brz_load_seed(args, at, &seed);
    brz_philox(draws, brz_as_bits(seed), brz_as_bits(seed));
    const brz_u32 noise = draws[2] >> (int)(position % PARTS) * RANDOM_BITS << (32 - RANDOM_BITS);

    const brz_u32 sum = (brz_as_bits(x) & 0x7fffffffu) + (noise >> (32 - DROPPED_BITS));
    brz_u32 bits = sum >> DROPPED_BITS << DROPPED_BITS;
    if (bits > brz_as_bits(args->largest)) bits = brz_as_bits(args->largest);
    if (bits < brz_as_bits(args->least_normal)) bits = 0;
    brz_write(BRZ_F32, args->values, index, brz_as_float(bits | (brz_as_bits(x) & 0x80000000u)));
}
