// Attention. In the text, as in benchdnn's, the key's last two dims are exchanged.
#include <math.h>
#include <string.h>

#include "cpu/reference/elements.h"
#include "sdpa_data.h"
#include "sdpa_options.h"

static void exchange_last_dims(brz_tensor *tensor) {
    const brz_tensor before = *tensor;
    for (int dim = 2; dim < 4; dim++) {
        tensor->dims[dim] = before.dims[5 - dim];
        tensor->strides[dim] = before.strides[5 - dim];
    }
    for (brz_block *block = tensor->blocks; block < tensor->blocks + tensor->block_count; block++)
        if (block->dim >= 2) block->dim = 5 - block->dim;
}

// An input is uniform within `most` of 0, if its role leaves that open.
static const brz_tensor *add(problem *p, brz_slot slot, role use, const char *name,
                             const tensor_spec *spec, const dim_list *dims, double most) {
    operand *o = &p->operands[p->operand_count];
    o->low = fmax(-most, ref_lowest(spec->dtype));
    o->high = fmin(most, ref_highest(spec->dtype));
    problem_add(p, slot, use, name, spec, dims, 0);
    if (slot == BRZ_KEY || slot == BRZ_DIFF(BRZ_KEY)) {
        exchange_last_dims(&o->actual);
        exchange_last_dims(&o->declared);
    }
    return &o->declared;
}

static void add_outputs(problem *p, const sdpa_settings *s, const dim_list dims[SDPA_TENSORS],
                        brz_attention_desc *desc) {
    const dim_list rows = {3, {dims[SDPA_DST].at[0], dims[SDPA_DST].at[1], dims[SDPA_DST].at[2]}};
    tensor_spec log_sum_exp = s->log_sum_exp;
    log_sum_exp.dtype = BRZ_F32;
    if (s->direction != SDPA_BACKWARD) {
        desc->dst = add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->main[SDPA_DST], &dims[SDPA_DST], 0);
        if (s->direction == SDPA_TRAINING)
            desc->log_sum_exp =
                add(p, BRZ_LOG_SUM_EXP, ROLE_SIDE_OUTPUT, "log_sum_exp", &log_sum_exp, &rows, 0);
        return;
    }
    tensor_spec diff[SDPA_TENSORS];
    for (int t = 0; t < SDPA_TENSORS; t++) {
        diff[t] = s->diff[t];
        if (!diff[t].dtype) diff[t].dtype = s->main[t].dtype;
        if (diff[t].tag.layout == BRZ_ANY) diff[t].tag = s->main[t].tag;
    }
    desc->diff_query =
        add(p, BRZ_DIFF(BRZ_QUERY), ROLE_OUTPUT, "diff_query", &diff[SDPA_QUERY], dims, 0);
    desc->diff_key = add(p, BRZ_DIFF(BRZ_KEY), ROLE_SIDE_OUTPUT, "diff_key", &diff[SDPA_KEY],
                         &dims[SDPA_KEY], 0);
    desc->diff_value = add(p, BRZ_DIFF(BRZ_VALUE), ROLE_SIDE_OUTPUT, "diff_value",
                           &diff[SDPA_VALUE], &dims[SDPA_VALUE], 0);
    desc->diff_dst =
        add(p, BRZ_DIFF(BRZ_DST), ROLE_RANGE, "diff_dst", &diff[SDPA_DST], &dims[SDPA_DST], 2);
    desc->dst = add(p, BRZ_DST, ROLE_RANGE, "dst", &s->main[SDPA_DST], &dims[SDPA_DST], 1);
    const double typical = log(1 + (double)dims[SDPA_KEY].at[3]);
    desc->log_sum_exp = problem_add_range(p, BRZ_LOG_SUM_EXP, "log_sum_exp", &log_sum_exp, &rows,
                                          typical, typical + 2);
}

// Keys of integers span their type, so the queries shrink to keep the scores moderate.
static void add_inputs(problem *p, const sdpa_settings *s, const dim_list dims[SDPA_TENSORS],
                       brz_attention_desc *desc) {
    const brz_dtype key = s->main[SDPA_KEY].dtype;
    const bool spans = ref_is_integer(key) && !ref_is_integer(s->main[SDPA_QUERY].dtype);
    const double most = spans ? fmin(ref_highest(key), 255) : 2;
    const double scaled = factors_of(&s->attributes.scales, BRZ_KEY) ? 2 : 1;
    desc->query = add(p, BRZ_QUERY, ROLE_RANGE, "query", &s->main[SDPA_QUERY], &dims[SDPA_QUERY],
                      4 / most / scaled);
    desc->key = add(p, BRZ_KEY, ROLE_RANGE, "key", &s->main[SDPA_KEY], &dims[SDPA_KEY], most);
    desc->value =
        add(p, BRZ_VALUE, ROLE_FACTOR, "value", &s->main[SDPA_VALUE], &dims[SDPA_VALUE], 0);
}

static const brz_tensor *add_mask(problem *p, const sdpa_settings *s, const dim_list *query,
                                  int64_t keys) {
    if (!s->mask.is_present) return NULL;
    dim_list dims = {4, {query->at[0], query->at[1], query->at[2], keys}};
    for (int dim = 0; dim < 4; dim++)
        if (!(s->mask.tensor.mask.bits >> dim & 1)) dims.at[dim] = 1;
    tensor_spec spec = s->mask.tensor;
    spec.dtype = s->mask_dtype;
    return add(p, BRZ_ATTENTION_MASK, ref_is_integer(spec.dtype) ? ROLE_CONDITION : ROLE_RANGE,
               "mask", &spec, &dims, 3);
}

static const brz_tensor *add_lengths(problem *p, brz_slot slot, const char *name,
                                     const sdpa_lengths *lengths, int64_t batch, int64_t most) {
    if (lengths->kind == SDPA_NO_LENGTHS) return NULL;
    const tensor_spec spec = {.dtype = BRZ_S32, .tag = ROW_MAJOR, .strides = lengths->stride};
    return problem_add_range(p, slot, name, &spec, &(dim_list){1, {batch}},
                             lengths->kind == SDPA_MIXED ? 0 : (double)most, (double)most);
}

// Here --attr-dropout acts on the weights, and is no step of the chain.
static void add_dropout(problem *p, dropout_spec spec, brz_attention_desc *desc) {
    if (!spec.is_present) return;
    operand *probability = &p->operands[p->operand_count];
    spec.has_mask = false;
    problem_add_dropout(p, &spec);
    const brz_post_op *step = &p->steps[--p->step_count];
    probability->slot = BRZ_ATTENTION_DROPOUT;
    desc->dropout = step->operand;
    desc->dropout_seed = step->seed;
    desc->dropout_offset = step->offset;
}

static const char *broken_rule(const sdpa_settings *s, const dim_list dims[SDPA_TENSORS]) {
    const int64_t *q = dims[SDPA_QUERY].at, *k = dims[SDPA_KEY].at, *v = dims[SDPA_VALUE].at;
    if (dims[SDPA_QUERY].rank != 4 || dims[SDPA_KEY].rank != 4 || dims[SDPA_VALUE].rank != 4)
        return "the tensors must have 4 dims";
    if (q[0] != k[0] || k[0] != v[0] || k[1] != v[1] || (k[1] ? q[1] % k[1] : q[1]) ||
        q[3] != k[2] || k[3] != v[2] || !q[3] || !v[3])
        return "the query, key and value do not chain";
    if (s->pages.is_present && (s->pages.size ? k[3] % s->pages.size : k[3]))
        return "the page size does not divide the keys";
    if (s->attributes.dropout.is_present && s->attributes.post_ops.dropout.is_present)
        return "a primitive can have one dropout";
    if (s->direction == SDPA_BACKWARD && s->attributes.post_ops.count)
        return "a backward pass takes no post-ops";
    return s->causal && s->mask.causal ? "both --mask and --causal are causal" : NULL;
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const sdpa_settings *s = given;
    dim_list dims[SDPA_TENSORS];
    BRZ_TRY(parse_shapes(text, 3, 3, "a problem such as 1x8x32x64:1x8x64x48:1x8x48x64", dims));
    const char *rule = broken_rule(s, dims);
    if (rule) {
        problem_judge(p, VERDICT_SKIPPED, "%s", rule);
        return BRZ_OK;
    }
    const int64_t *q = dims[SDPA_QUERY].at, keys = dims[SDPA_KEY].at[3];
    const int64_t value_size = dims[SDPA_VALUE].at[3],
                  entries = keys / brz_greater(s->pages.size, 1);
    dims[SDPA_DST] = (dim_list){4, {q[0], q[1], q[2], value_size}};
    if (s->pages.is_present) {
        dims[SDPA_KEY].at[0] = dims[SDPA_VALUE].at[0] =
            s->pages.has_count ? s->pages.count : q[0] * entries + 2;
        dims[SDPA_KEY].at[3] = dims[SDPA_VALUE].at[2] = s->pages.size;
    }
    // Two products forward and five backward, for each element of the main output.
    p->depth = s->direction == SDPA_BACKWARD ? keys * (3 * q[3] + 2 * value_size) / q[3]
                                             : keys * (q[3] + value_size) / value_size;

    brz_attention_desc *desc =
        BRZ_ATTENTION(.window = s->window, .causal = s->causal | s->mask.causal,
                      .soft_cap = s->soft_cap);
    if (s->scale.is_given) desc->scale = memcpy(p->lists, &s->scale.value, sizeof s->scale.value);
    add_outputs(p, s, dims, desc);
    add_inputs(p, s, dims, desc);
    desc->mask = add_mask(p, s, &dims[SDPA_QUERY], keys);
    desc->query_lengths =
        add_lengths(p, BRZ_QUERY_LENGTHS, "query_lengths", &s->query_lengths, q[0], q[2]);
    desc->key_lengths = add_lengths(p, BRZ_KEY_LENGTHS, "key_lengths", &s->key_lengths, q[0], keys);
    if (s->pages.is_present)
        desc->page_table = add(p, BRZ_PAGE_TABLE, ROLE_RANGE, "page_table", &s->pages.table,
                               &(dim_list){2, {q[0], entries}}, 0);
    add_dropout(p, s->attributes.dropout, desc);
    attributes others = s->attributes;
    others.dropout.is_present = false;
    desc->post_ops = problem_add_attributes(p, &others);
    p->shape_data = shape_attention_data;
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver sdpa_driver = {"sdpa", sdpa_options, sizeof(sdpa_settings), describe};
