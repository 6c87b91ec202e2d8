// As brz_read_vector for 16 bytes, but their line becomes the first that the cache gives up. It is
// volatile so that it stays after follow_previous_kernel.
BRZ_FN void brz_read_for_last_time(int type, const char *base, brz_index offset, int width,
                                   float *x) {
    brz_u32 words[4];
    asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(base + brz_byte_offset(type, offset)));
    BRZ_EACH(width, 1) x[i] = brz_unpack(type, words[i / (width / 4)], i % (width / 4));
}
