// Attention's text form, in which the key is transposed. Lengths and seeds belong to a run, so
// stand-ins are printed for them.
#include "ops/attention.h"
#include "ops/print.h"

static brz_tensor transposed(const brz_tensor *key) {
    brz_tensor turned = *key;
    for (int dim = 2; dim < 4; dim++) {
        turned.dims[dim] = key->dims[5 - dim];
        turned.strides[dim] = key->strides[5 - dim];
    }
    for (brz_block *block = turned.blocks; block < turned.blocks + turned.block_count; block++)
        if (block->dim >= 2) block->dim = 5 - block->dim;
    return turned;
}

// The four main tensors, or with BRZ_DIFF(0) their gradients.
static void print_four(const brz_operation *op, brz_slot modifier, brz_text *text) {
    const brz_tensor four[] = {*brz_attention_tensor_in(op, BRZ_QUERY | modifier),
                               transposed(brz_attention_tensor_in(op, BRZ_KEY | modifier)),
                               *brz_attention_tensor_in(op, BRZ_VALUE | modifier),
                               *brz_attention_tensor_in(op, BRZ_DST | modifier)};
    static const char *const tags[][4] = {{" --qtag=", " --ktag=", " --vtag=", " --dtag="},
                                          {" --diff-tags=", ":", ":", ":"}};
    brz_text_put(text, modifier ? " --diff-dt=" : " --dt=");
    for (int i = 0; i < 4; i++)
        brz_text_join(text, i ? ":" : "", brz_dtype_name(four[i].dtype), NULL);
    for (int i = 0; i < 4; i++) brz_print_tag(text, tags[modifier != 0][i], &four[i]);
    brz_print_strides(text, modifier ? " --diff-strides=" : " --strides=", 4, four);
}

static void print_lengths(const brz_operation *op, brz_slot slot, const char *option,
                          brz_text *text) {
    const brz_tensor *lengths = brz_attention_tensor_in(op, slot);
    if (!lengths) return;
    brz_text_join(text, option, "full", NULL);
    brz_print_strides(text, ":", 1, lengths);
}

static void print_optional_tensors(const brz_operation *op, brz_text *text) {
    const brz_tensor *log_sum_exp = brz_attention_tensor_in(op, BRZ_LOG_SUM_EXP);
    if (log_sum_exp) {
        brz_print_tag(text, " --lse-tag=", log_sum_exp);
        brz_print_strides(text, " --lse-strides=", 1, log_sum_exp);
    }
    const int mask_index = brz_operation_find(op, BRZ_ATTENTION_MASK);
    if (mask_index != BRZ_NO_OPERAND) {
        const brz_tensor mask = brz_print_tensor(op, mask_index);
        brz_text_printf(text, " --mdt=%s --mask=buffer:", brz_dtype_name(mask.dtype));
        brz_print_layout(text, ":", &mask, false);
    }
    print_lengths(op, BRZ_QUERY_LENGTHS, " --query-lengths=", text);
    print_lengths(op, BRZ_KEY_LENGTHS, " --key-lengths=", text);
    const brz_tensor *table = brz_attention_tensor_in(op, BRZ_PAGE_TABLE);
    if (table) {
        const int64_t *key = brz_attention_dims(op, BRZ_KEY);
        brz_text_printf(text, " --pages=%" PRId64 ":%" PRId64, key[2], key[0]);
        brz_print_tag(text, ":", table);
        brz_print_strides(text, ":", 1, table);
    }
    if (!brz_attention_tensor_in(op, BRZ_ATTENTION_DROPOUT)) return;
    const brz_tensor *seed = brz_attention_tensor_in(op, BRZ_DROPOUT_SEED);
    brz_text_printf(text, " --attr-dropout=0.5:1:undef:%d:%s", seed->dtype == BRZ_S64,
                    seed->layout == BRZ_HOST_SCALAR ? "true" : "false");
}

static void print_number(brz_text *text, const char *option, float value) {
    brz_text_put(text, option);
    brz_text_float(text, value);
}

void brz_attention_print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const brz_attention_settings s = brz_attention_settings_of(op);
    const bool trains = brz_attention_tensor_in(op, BRZ_LOG_SUM_EXP);
    brz_text_printf(text, " --dir=%s", s.backward ? "BWD_D" : trains ? "FWD_D" : "FWD_I");
    print_four(op, 0, text);
    if (s.backward) print_four(op, BRZ_DIFF(0), text);
    print_optional_tensors(op, text);
    if (s.causal)
        brz_text_printf(text, " --causal=%s",
                        s.causal == BRZ_CAUSAL_TOP_LEFT ? "top_left" : "bottom_right");
    if (s.window) brz_text_printf(text, " --window=%" PRId64, s.window);
    if (s.has_scale) print_number(text, " --scale=", s.scale);
    if (s.soft_cap != 0) print_number(text, " --soft-cap=", s.soft_cap);
    brz_print_post_ops(text, op);

    const int64_t *q = brz_attention_dims(op, BRZ_QUERY), *v = brz_attention_dims(op, BRZ_VALUE),
                  keys = brz_attention_keys(op);
    const int64_t key[] = {q[0], v[1], q[3], keys}, value[] = {q[0], v[1], keys, v[3]};
    brz_text_printf(text, " %s:%s:%s", brz_dims_format(q, 4).chars, brz_dims_format(key, 4).chars,
                    brz_dims_format(value, 4).chars);
}
