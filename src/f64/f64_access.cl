// The functions that job.h lists, for a GPU. device.c generates what they expand:
//     F64_IN_MEMORY(X)   X(tensor, type), with args->t<tensor> and its brz_offset_ function
//     F64_ON_HOST(X)     X(tensor, value)
//     F64_STEPS          statements that apply the chain to x

enum { BRZ_F64 = 4 };
typedef brz_args f64_args;

// A host scalar of 32 or 64 bits arrives as the bits of floats.
BRZ_FN double f64_from_words(float low, float high) {
    const union {
        brz_u64 bits;
        double value;
    } both = {(brz_u64)brz_as_bits(high) << 32 | brz_as_bits(low)};
    return both.value;
}

BRZ_FN double f64_read(int type, BRZ_GLOBAL const char *base, brz_index offset) {
    if (type == BRZ_F64) return ((BRZ_GLOBAL const double *)base)[offset];
    if (type == BRZ_S32) return ((BRZ_GLOBAL const int *)base)[offset];
    return brz_read(type, base, offset);
}

BRZ_FN void f64_write(int type, BRZ_GLOBAL char *base, brz_index offset, double x) {
    if (type == BRZ_F64)
        ((BRZ_GLOBAL double *)base)[offset] = x;
    else if (type == BRZ_S32)
        ((BRZ_GLOBAL int *)base)[offset] = f64_to_s32(x);
    else
        brz_write(type, base, offset, type == BRZ_F32 ? (float)x : f64_rounded_to_odd(x));
}

#define f64_rank(args) F64_RANK
#define f64_has(args, tensor) (F64_PRESENT >> (tensor)&1)

// `tensor` is a constant, so one access survives.
#define F64_READ(number, type)                                                                     \
    tensor == (number) ? f64_read(type, args->t##number, brz_offset_t##number(args, at)):
#define F64_GIVE(number, value) tensor == (number) ? (double)(value):
BRZ_FN double f64_load(const f64_args *args, int tensor, brz_coord at) {
    return F64_IN_MEMORY(F64_READ) F64_ON_HOST(F64_GIVE) 0.0;
}

#define F64_WRITE(number, type)                                                                    \
    if (tensor == (number)) f64_write(type, args->t##number, brz_offset_t##number(args, at), x);
BRZ_FN void f64_store(const f64_args *args, int tensor, brz_coord at,
                      double x){F64_IN_MEMORY(F64_WRITE)}

BRZ_FN void f64_finish(const f64_args *args, brz_coord at, double x) {
    F64_STEPS
    f64_store(args, F64_DST, at, x);
}
