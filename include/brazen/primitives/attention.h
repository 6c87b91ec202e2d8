// Scaled dot-product attention.
#ifndef BRAZEN_PRIMITIVES_ATTENTION_H
#define BRAZEN_PRIMITIVES_ATTENTION_H

#include <brazen/primitive.h>

// Slots, besides BRZ_DST, BRZ_DROPOUT_SEED and BRZ_DROPOUT_OFFSET.
enum {
    BRZ_QUERY = 40,
    BRZ_KEY = 41,
    BRZ_VALUE = 42,
    BRZ_ATTENTION_MASK = 43,
    BRZ_LOG_SUM_EXP = 44,
    BRZ_QUERY_LENGTHS = 45,
    BRZ_KEY_LENGTHS = 46,
    BRZ_PAGE_TABLE = 47,
    BRZ_ATTENTION_DROPOUT = 48,
};

// Which key is a query's own. A causal query sees none after it.
typedef enum brz_causal {
    BRZ_CAUSAL_NONE = 0,         // a window is then centred as for BRZ_CAUSAL_BOTTOM_RIGHT
    BRZ_CAUSAL_TOP_LEFT = 1,     // the first query's is the first key
    BRZ_CAUSAL_BOTTOM_RIGHT = 2, // the last query's is the last key, as when decoding
} brz_causal;

// Forward: dst = post_ops(dropout(softmax(cap(scale query key^T) + mask)) value). A query that sees
// no key gives zeros. Backward: the three gradients, from the forward pass's tensors and diff_dst.
// Other orders of the dims, such as [batch, length, heads, size], are strides.
typedef struct brz_attention_desc {
    uint32_t size, kind;
    const brz_tensor *query; // [batch, heads, queries, size]
    const brz_tensor *key;   // [batch, key heads, keys, size]; the key heads divide the heads
    const brz_tensor *value; // [batch, key heads, keys, value size]
    const brz_tensor *dst;   // [batch, heads, queries, value size]

    // The rest of the tensors are optional in a forward pass.
    // Broadcasts to [batch, heads, queries, keys]. Floats are added; u8 or s8 hides a key with 0.
    const brz_tensor *mask;
    const brz_tensor *log_sum_exp; // [batch, heads, queries], f32; forward writes it for backward
    // [batch], s32: how many of each sequence's queries or keys exist. Clamped to the dims.
    const brz_tensor *query_lengths, *key_lengths;
    // [batch, pages per sequence], s32. Key and value are then [pages, key heads, page size, ...],
    // and an entry that names no page hides its keys. Forward only.
    const brz_tensor *page_table;
    const brz_tensor *dropout, *dropout_seed, *dropout_offset; // as for brz_dropout
    const brz_tensor *diff_dst, *diff_query, *diff_key, *diff_value;

    brz_post_ops post_ops;
    const float *scale; // NULL: 1 / sqrt(size)
    int64_t window;     // if not 0, a query sees only keys less than this far from its own
    uint32_t causal;    // a brz_causal
    float soft_cap;     // if not 0, cap(x) = soft_cap tanh(x / soft_cap)
} brz_attention_desc;
#define BRZ_ATTENTION(...) BRZ_DESC_(brz_attention_desc, BRZ_KIND_ATTENTION, __VA_ARGS__)
BRZ_API brz_status brz_attention_create(brz_device *device, const brz_attention_desc *desc,
                                        brz_primitive **primitive);

#endif
