// A log line's tensors and attributes.
#include "primitive.h"
#include "verbose.h"

static const argument *value_or_diff(const primitive_desc *pd, int id) {
    const argument *a = pd_find(pd, id);
    return a || id > DNNL_ARG_BIAS ? a : pd_find(pd, id + TO_DIFF);
}

const memory_desc *logged_desc(const primitive_desc *pd, int id, int count,
                               const dnnl_exec_arg_t *args) {
    const argument *a = value_or_diff(pd, id);
    const_dnnl_memory_t memory = a && a->is_dynamic ? find_memory(id, count, args) : NULL;
    return memory ? &memory->desc : a ? &a->desc : &no_desc;
}

void print_dims(FILE *out, const dnnl_dim_t *dims, int count) {
    for (int d = 0; d < count; d++) {
        if (d) fputc('x', out);
        if (dims[d] == RUN_TIME)
            fputc('*', out);
        else
            fprintf(out, "%" PRId64, dims[d]);
    }
}

void print_tag(FILE *out, const memory_desc *desc) {
    if (desc->kind != dnnl_blocked) {
        fputs(desc->encoding ? dnnl_sparse_encoding2str(desc->encoding) : "", out);
        return;
    }
    int order[DNNL_MAX_NDIMS];
    desc_order(desc, order);
    for (int i = 0; i < desc->ndims; i++)
        fputc((desc_block(desc, order[i]) > 1 ? 'A' : 'a') + order[i], out);
    for (int b = 0; b < desc->block_count; b++)
        fprintf(out, "%" PRId64 "%c", desc->block_sizes[b], 'a' + (int)desc->block_dims[b]);
}

static void print_desc(FILE *out, const memory_desc *desc, bool was_open) {
    const bool is_strided = desc->kind == dnnl_blocked;
    fprintf(out, ":%s:%s%s%s:%s:", dnnl_dt2str(desc->type), was_open ? "a" : "",
            is_strided && memcmp(desc->dims, desc->padded_dims, sizeof desc->dims) != 0 ? "p" : "",
            desc->offset ? "0" : "", dnnl_fmt_kind2str(desc->kind));
    print_tag(out, desc);
    fputc(':', out);
    memory_desc packed = desc_open(desc->ndims, desc->dims, desc->type);
    desc_follow(&packed, desc);
    if (is_strided && dnnl_memory_desc_get_size(&packed) != dnnl_memory_desc_get_size(desc))
        print_dims(out, desc->strides, desc->ndims);
    fputs(desc->ndims ? ":f0" : ":", out);
}

static int mask_of(const memory_desc *desc) {
    int mask = 0;
    for (int d = 0; d < desc->ndims; d++) mask |= (desc->dims[d] != 1) << d;
    return mask;
}

typedef struct column {
    const char *name;
    int id;
    bool is_always_shown;
} column;

// Where a kind has none of these, each argument appears under its own name.
static const column *columns_of(const primitive_desc *pd) {
#define SHOWN(name, id)                                                                            \
    { name, DNNL_ARG_##id, false }
    static const column layer[] = {SHOWN("src", SRC),
                                   SHOWN("wei", WEIGHTS),
                                   {"bia", DNNL_ARG_BIAS, true},
                                   SHOWN("dst", DST),
                                   {0}};
    static const column data[] = {SHOWN("data", SRC),
                                  SHOWN("wei", WEIGHTS),
                                  SHOWN("diff", DIFF_SRC),
                                  SHOWN("diff_wei", DIFF_WEIGHTS),
                                  {0}};
    static const column from_dst[] = {SHOWN("data", DST), SHOWN("diff", DIFF_SRC), {0}};
    static const column shuffle[] = {SHOWN("data", SRC), {0}};
    static const column window[] = {
        SHOWN("src", SRC), SHOWN("dst", DST), SHOWN("ws", WORKSPACE), {0}};
    static const column softmax[] = {
        SHOWN("src", SRC), SHOWN("dst", DST), SHOWN("diff_dst", DIFF_DST), {0}};
    static const column groups[] = {
        SHOWN("src", SRC), SHOWN("dst", DST), SHOWN("diff_src", DIFF_SRC), {0}};
    static const column rows[] = {SHOWN("src", SRC),
                                  SHOWN("dst", DST),
                                  {"stats", DNNL_ARG_VARIANCE, true},
                                  SHOWN("scale", SCALE),
                                  SHOWN("shift", SHIFT),
                                  SHOWN("diff_src", DIFF_SRC),
                                  SHOWN("diff_scale", DIFF_SCALE),
                                  SHOWN("diff_shift", DIFF_SHIFT),
                                  {0}};
    switch (pd->kind) {
    case dnnl_convolution:
    case dnnl_deconvolution:
    case dnnl_inner_product: return layer;
    case dnnl_eltwise: return pd_find(pd, DNNL_ARG_SRC) ? data : from_dst;
    case dnnl_prelu:
    case dnnl_lrn:
    case dnnl_batch_normalization: return data;
    case dnnl_shuffle: return shuffle;
    case dnnl_pooling:
    case dnnl_resampling: return window;
    case dnnl_softmax: return softmax;
    case dnnl_group_normalization: return groups;
    case dnnl_layer_normalization: return rows;
    default: return NULL;
    }
}

// A backward pass shows the shift that it does not read, which has the scale's descriptor.
static const argument *shown_for(const primitive_desc *pd, int id) {
    if (id == DNNL_ARG_SHIFT) {
        const unsigned flags = *(const unsigned *)pd_parameter_of(pd, dnnl_query_flags)->value;
        return flags & dnnl_use_shift ? pd_find(pd, DNNL_ARG_SCALE) : NULL;
    }
    const argument *a = value_or_diff(pd, id);
    return a && a->use ? a : NULL;
}

void print_tensors(FILE *out, const primitive_desc *pd, int count, const dnnl_exec_arg_t *args) {
    const column *columns = columns_of(pd);
    for (const column *c = columns; c && c->name; c++) {
        const argument *a = shown_for(pd, c->id);
        if (!c->is_always_shown && !a) continue;
        fprintf(out, "%s%s", c == columns ? "" : " ", c->name);
        print_desc(out, a ? &a->desc : &no_desc, a && a->was_open);
    }
    for (int i = 0; i < pd->argument_count && !columns; i++) {
        const argument *a = pd->arguments[i];
        if (a->role.query < dnnl_query_src_md || a->role.query > dnnl_query_diff_dst_md) continue;
        fprintf(out, "%s%s", i ? " " : "", a->role.name);
        print_desc(out, logged_desc(pd, a->role.id, count, args), a->was_open);
        if (pd->kind == dnnl_matmul && a->role.id == DNNL_ARG_BIAS)
            fprintf(out, "_mask%d", mask_of(&a->desc));
    }
}

// Its layout matters only if it varies along several dims.
static void print_layout_if_needed(FILE *out, const memory_desc *desc) {
    const int mask = mask_of(desc);
    if (desc_is_open(desc)) fputs(":any", out);
    if (desc_is_open(desc) || !(mask & (mask - 1))) return;
    fputc(':', out);
    print_tag(out, desc);
}

static void print_post_op(FILE *out, const post_op *op) {
    if (op->kind == dnnl_sum) {
        fputs("sum", out);
        if (op->alpha != 1 || op->zero_point || op->types[0]) fprintf(out, ":%g", op->alpha);
        if (op->zero_point || op->types[0]) fprintf(out, ":%d", op->zero_point);
        if (op->types[0]) fprintf(out, ":%s", dnnl_dt2str(op->types[0]));
    } else if (op->kind == dnnl_eltwise) {
        fputs(dnnl_alg_kind2str(op->algorithm), out);
        if (op->alpha != 0 || op->beta != 0) fprintf(out, ":%g", op->alpha);
        if (op->beta != 0) fprintf(out, ":%g", op->beta);
    } else if (op->kind == dnnl_binary) {
        fprintf(out, "%s:%s:%d", dnnl_alg_kind2str(op->algorithm), dnnl_dt2str(op->operand.type),
                mask_of(&op->operand));
        print_layout_if_needed(out, &op->operand);
    } else {
        fprintf(out, "prelu:%d", op->mask);
    }
}

static void begin_item(FILE *out, int *items, const char *name) {
    fprintf(out, "%sattr-%s", (*items)++ ? " " : "", name);
}

static void print_quantisation(FILE *out, const quantisation *q, int owner) {
    if (owner >= DNNL_ARG_MULTIPLE_SRC)
        fprintf(out, "msrc%d", owner - DNNL_ARG_MULTIPLE_SRC);
    else if (owner < DNNL_ARG_DST)
        fprintf(out, "src%d", owner - DNNL_ARG_SRC);
    else
        fputs(owner == DNNL_ARG_DST ? "dst" : "wei", out);
    fprintf(out, ":%d:%s%s", q->mask, dnnl_dt2str(q->type), q->group_count ? ":" : "");
    print_dims(out, q->groups, q->group_count);
    if (q->computed) fprintf(out, ":%s", dnnl_quantization_mode2str(q->computed));
    if (q->is_on_host) fputs(":host_scalar", out);
}

static void print_quantisations(FILE *out, int *items, const attributes *attr, int modifier,
                                const char *name) {
    for (int i = 0, shown = 0; i < attr->quantisation_count; i++) {
        const quantisation *q = &attr->quantisations[i];
        if (!(q->id & modifier)) continue;
        if (shown++)
            fputc('+', out);
        else
            begin_item(out, items, name);
        print_quantisation(out, q, q->id ^ modifier);
    }
}

void print_attributes(FILE *out, const primitive_desc *pd) {
    const attributes *attr = &pd->attr;
    int items = 0;
    if (attr->scratchpad) begin_item(out, &items, "scratchpad:user");
    if (attr->fpmath || attr->fpmath_on_integers) {
        begin_item(out, &items, "fpmath:");
        fprintf(out, "%s%s", dnnl_fpmath_mode2str(attr->fpmath),
                attr->fpmath_on_integers ? ":true" : "");
    }
    if (attr->accumulation) {
        begin_item(out, &items, "acc-mode:");
        fputs(dnnl_accumulation_mode2str(attr->accumulation), out);
    }
    if (attr->stochastic) begin_item(out, &items, "rounding-mode:dst:stochastic");
    if (attr->is_deterministic) begin_item(out, &items, "deterministic:1");
    print_quantisations(out, &items, attr, DNNL_ARG_ATTR_SCALES, "scales:");
    print_quantisations(out, &items, attr, DNNL_ARG_ATTR_ZERO_POINTS, "zero-points:");
    for (int i = 0; i < attr->post_ops.count; i++) {
        if (i)
            fputc('+', out);
        else
            begin_item(out, &items, "post-ops:");
        print_post_op(out, &attr->post_ops.at[i]);
    }
    if (attr->rnn_data_scale != 1 || attr->rnn_data_shift != 0)
        fprintf(out, "%srnn_data_qparams:%g:%g;", items++ ? " " : "", attr->rnn_data_scale,
                attr->rnn_data_shift);
    if (!attr->dropout.seed_type) return;
    begin_item(out, &items, "dropout");
    print_layout_if_needed(out, &attr->dropout.mask);
    fprintf(out, ":%s:%d:%d", dnnl_dt2str(attr->dropout.seed_type), attr->dropout.has_offset,
            attr->dropout.is_on_host);
}
