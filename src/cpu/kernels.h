// The vector kernels of the CPU engine. simd/ builds this table once for each instruction set.
#pragma once

#include "cpu/isa.h"
#include "plan/chain.h"

enum {
    BRZ_PANEL = 64, // columns of weights that are multiplied at a time
    BRZ_STRIP = 6,  // rows of the source, likewise
    BRZ_MAX_LANES = 16,
    BRZ_LINE = 64,                // bytes in a cache line
    BRZ_WORD_ROW = 4 * BRZ_PANEL, // bytes in a row of a panel that has a word for each column
};

// Moves 16-bit elements through the upper half of a float, unchanged.
#define BRZ_BITS16 ((brz_dtype)BRZ_DTYPE_END)

// Rows of floats, `pitch` floats apart. A pitch of 0 repeats one row.
typedef struct brz_rows {
    float *at;
    int64_t pitch;
} brz_rows;

// A rectangle of a tensor over which the steps, in bytes, are constant.
typedef struct brz_patch {
    char *at;
    brz_dtype dtype;
    int rows, cols;
    int64_t row_step, col_step;
} brz_patch;

// out = step(x, y, condition). `out` may be any of the inputs.
typedef struct brz_step_job {
    brz_rows out, x, y, condition;
    int rows, cols;
    float alpha, beta;
    bool is_coarse; // the result is about to be rounded to 16 bits
} brz_step_job;

// What decides which elements dropout keeps.
typedef struct brz_lottery {
    uint32_t words[4];  // the seed, then the offset
    uint32_t threshold; // the least draw that is kept
    bool is_legacy;
} brz_lottery;

// What decodes a panel of 4- or 8-bit weights, which has a word for each column's next 8 or 4.
typedef struct brz_codes {
    brz_dtype dtype;
    int group;                    // of k: a whole number of words
    brz_rows scales, zero_points; // a row for each group; either may be NULL
} brz_codes;

// Whole numbers, held in floats, become integers of 8 or 16 bits. Zeros complete the last word.
typedef struct brz_integer_job {
    brz_rows from;
    int rows, cols;
    int offset; // added to each
    char *to;
    int64_t to_pitch;
    bool as_shorts;
    uint32_t *sums; // if not NULL, each row's is added here
} brz_integer_job;

// sums -= a_zero_points b_sums + a_sums b_zero_points, on s32 that wraps. Zero points may be NULL.
typedef struct brz_settle_job {
    brz_rows sums;
    int rows, cols;
    const uint32_t *a_zero_points, *a_sums, *b_zero_points, *b_sums;
    bool gives_floats;
} brz_settle_job;

// c = earlier + a b, for one strip and one panel. Rows of c have room for whole BRZ_MAX_LANES.
typedef struct brz_product {
    const char *a, *b;
    int64_t a_pitch, b_pitch; // in bytes
    brz_rows c;
    const float *earlier; // with a pitch of BRZ_PANEL; NULL: zero
    int rows, cols, depth;
    const brz_codes *codes; // for BRZ_CODES

    // Prefetches, which need not be valid addresses. Each load of b fetches the line `lead` bytes
    // on into L1; each step of k fetches `ahead` into L2, and moves it on.
    uintptr_t lead, ahead, ahead_step;
} brz_product;

// How a product's operands are stored. Unless noted, `a` has rows of f32.
typedef enum brz_product_form {
    BRZ_ROWS_F32, // b has a row for each k, readable up to a multiple of BRZ_MAX_LANES columns
    BRZ_ROWS_F16,
    BRZ_ROWS_BF16,
    BRZ_ROWS_PAIRED, // b has a row for each two k, with the two bf16 of a column side by side
    BRZ_BOTH_PAIRED, // likewise, and `a` is bf16 too. `depth` counts pairs
    BRZ_CODES,       // see brz_codes; `a` has zeros up to the end of the last word
    // These sum in s32, and `depth` counts the words of `a`. A quad is a column's next four s8.
    // Shorts are s16, each four in the order 0, 2, 1, 3.
    BRZ_BOTH_QUADS, // `a` is u8
    BRZ_SHORTS_BY_QUADS,
    BRZ_BOTH_SHORTS,
    BRZ_COLUMNS_F32, // b has a row for each column, so results are dot products
    BRZ_COLUMNS_F16,
    BRZ_COLUMNS_BF16,
    BRZ_COLUMNS_PAIRED, // `a` is bf16 too, and `depth` counts pairs
    BRZ_PRODUCT_FORMS,
} brz_product_form;

static inline bool brz_takes_columns(brz_product_form form) { return form >= BRZ_COLUMNS_F32; }
static inline bool brz_takes_integers(brz_product_form form) {
    return form >= BRZ_BOTH_QUADS && form <= BRZ_BOTH_SHORTS;
}
static inline bool brz_takes_pairs(brz_product_form form) {
    return form == BRZ_BOTH_PAIRED || form == BRZ_COLUMNS_PAIRED;
}

typedef struct brz_cpu_kernels {
    void (*read)(const brz_patch *from, brz_rows to);
    void (*write)(const brz_patch *to, brz_rows from);
    // For 4-bit types. The patch starts `first` elements after `at`, and its steps count elements.
    void (*move_nibbles)(const brz_patch *patch, int64_t first, bool writes, brz_rows floats);
    void (*step)(brz_algorithm algorithm, const brz_step_job *job);
    // Sets kept[i] to 1 or 0, for the element at position first + i step.
    void (*draw)(const brz_lottery *lottery, int64_t first, int64_t step, int count, float *kept);
    void (*multiply[BRZ_PRODUCT_FORMS])(const brz_product *product);
    // Makes a panel of paired rows from rows of bf16, or in place from a panel of them as floats.
    void (*pair_rows)(const brz_patch *from, float *panel);
    // Makes a panel of floats, up to the end of the last word.
    void (*decode)(const brz_codes *codes, const char *words, int depth, float *panel);
    void (*pack_integer_rows)(const brz_integer_job *job); // of a
    void (*pack_quads)(const brz_integer_job *job);        // from rows of b
    // Each takes `count` rows of a panel of quads.
    void (*split_quads)(const char *quads, int count, char *pairs);
    void (*sum_quads)(const char *quads, int count, uint32_t sums[BRZ_PANEL]);
    void (*settle)(const brz_settle_job *job);
} brz_cpu_kernels;

BRZ_DECLARE_FOR_EACH_ISA(brz_cpu_kernels, brz_kernels);

static inline const brz_cpu_kernels *brz_cpu_kernels_for(brz_isa isa) {
    return BRZ_FOR_ISA(brz_kernels, isa);
}
