// Shows that a launch arrives whole: scalars of each width, a pointer with an offset, the grid.
// Each thread writes one word that depends on them all. There is no synchronisation.
typedef struct {
    brz_u64 wide;
    brz_u32 word;
    unsigned short half_word, other_half_word;
} probe_values;

BRZ_KERNEL(8) brz_probe(probe_values values, BRZ_POINTER_PARAMETER(out)) {
    const int at = brz_group() * 8 + brz_thread();
    ((BRZ_GLOBAL brz_u64 *)BRZ_POINTER(out))[at] = values.wide + values.word * (brz_u64)at +
                                                   values.half_word * brz_groups() -
                                                   values.other_half_word;
}
