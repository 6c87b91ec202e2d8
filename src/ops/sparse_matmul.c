// Matmul with one operand in the CSR or COO form.
#include "ops/matmul.h"
#include "plan/sparse.h"

#define FIRST_DESC_SIZE 80
enum { DST, SRC, WEIGHTS, ROWS, COLUMNS };

typedef struct settings {
    bool in_weights, is_coo;
} settings;

static const settings *settings_of(const brz_operation *op) { return (const void *)op->settings; }
static int sparse_of(const brz_operation *op) {
    return settings_of(op)->in_weights ? WEIGHTS : SRC;
}
static int dense_of(const brz_operation *op) { return SRC + WEIGHTS - sparse_of(op); }

static int64_t size_k(const brz_operation *op) {
    return op->operands[dense_of(op)].tensor.dims[settings_of(op)->in_weights];
}

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_sparse_matmul_desc desc;
    BRZ_TRY(brz_import("the sparse matmul descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    if (desc.sparsity < BRZ_CSR_SRC || desc.sparsity > BRZ_COO_WEIGHTS)
        return brz_fail(BRZ_INVALID, "sparsity is %u, which is not a brz_sparsity", desc.sparsity);
    *(settings *)op->settings =
        (settings){.in_weights = desc.sparsity >= BRZ_CSR_WEIGHTS,
                   .is_coo = desc.sparsity == BRZ_COO_SRC || desc.sparsity == BRZ_COO_WEIGHTS};
    BRZ_TRY(brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN));
    BRZ_TRY(brz_operation_add(op, BRZ_SRC, "src", desc.src, BRZ_READ));
    BRZ_TRY(brz_operation_add(op, BRZ_WEIGHTS, "weights", desc.weights, BRZ_READ));
    BRZ_TRY(brz_operation_add(op, BRZ_SPARSE_ROWS, "rows", desc.rows, BRZ_READ));
    BRZ_TRY(brz_operation_add(op, BRZ_SPARSE_COLUMNS, "columns", desc.columns, BRZ_READ));
    if (desc.bias) BRZ_TRY(brz_operation_add(op, BRZ_BIAS, "bias", desc.bias, BRZ_BROADCASTS));
    return brz_operation_add_post_ops(op, desc.post_ops);
}

static const char *shape_mismatch(const brz_operation *op) {
    const settings *s = settings_of(op);
    const brz_tensor *values = &op->operands[sparse_of(op)].tensor;
    const brz_tensor *dense = &op->operands[dense_of(op)].tensor, *dst = &op->operands[DST].tensor;
    if (values->rank != 1 || values->block_count || dense->rank != 2 || dst->rank != 2)
        return "the sparse operand is a list without blocks, and the others are matrices";
    if (dense->dims[!s->in_weights] != dst->dims[!s->in_weights])
        return s->in_weights ? "M differs in src and dst" : "N differs in weights and dst";
    if (op->operands[COLUMNS].tensor.dims[0] != values->dims[0])
        return "columns must have one index for each value";
    const int64_t rows = op->operands[ROWS].tensor.dims[0];
    if (s->is_coo)
        return rows == values->dims[0] ? NULL : "rows must have one index for each value";
    return rows - 1 == (s->in_weights ? size_k(op) : dst->dims[0])
               ? NULL
               : "rows must have a start for each row of the sparse matrix, and an end";
}

static brz_status check(const brz_operation *op) {
    BRZ_TRY(brz_matmul_check_indices(op, ROWS));
    BRZ_TRY(brz_matmul_check_indices(op, COLUMNS));
    const brz_operand *o = op->operands;
    const char *mismatch = shape_mismatch(op);
    if (mismatch)
        return brz_fail(BRZ_INVALID, "src is %s, weights %s, dst %s, rows %s and columns %s: %s",
                        BRZ_DIMS_OF(&o[SRC].tensor), BRZ_DIMS_OF(&o[WEIGHTS].tensor),
                        BRZ_DIMS_OF(&o[DST].tensor), BRZ_DIMS_OF(&o[ROWS].tensor),
                        BRZ_DIMS_OF(&o[COLUMNS].tensor), mismatch);
    for (int i = SRC; i <= WEIGHTS; i++)
        if (!brz_is_wide_float(o[i].tensor.dtype))
            return brz_fail(BRZ_UNSUPPORTED,
                            "%s is %s; a sparse matmul multiplies f32, f16 and bf16", o[i].name,
                            brz_dtype_name(o[i].tensor.dtype));
    return BRZ_OK;
}

static void choose_layouts(const brz_hw *hw, brz_operation *op) {
    (void)hw;
    for (int i = SRC; i <= WEIGHTS; i++)
        if (op->operands[i].tensor.layout == BRZ_ANY)
            brz_tensor_pack(&op->operands[i].tensor, NULL);
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    const settings *s = settings_of(op);
    brz_sparse problem = {.in_b = s->in_weights,
                          .is_coo = s->is_coo,
                          .k = size_k(op),
                          .entries = op->operands[COLUMNS].tensor.dims[0],
                          .values = brz_lower_view_on(op, sparse_of(op), NULL),
                          .rows = brz_lower_view_on(op, ROWS, NULL),
                          .columns = brz_lower_view_on(op, COLUMNS, NULL),
                          .dense = brz_lower_view_on(op, dense_of(op), NULL)};
    brz_lower_dst(op, &problem.chain);
    brz_lower_bias_and_post_ops(op, &problem.chain);
    return brz_plan_sparse(plan, &problem);
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const settings *s = settings_of(op);
    brz_tensor tensors[] = {op->operands[SRC].tensor, op->operands[WEIGHTS].tensor,
                            op->operands[DST].tensor};
    brz_tensor *matrix = &tensors[s->in_weights];
    const double entries = (double)matrix->dims[0];
    matrix->rank = 2;
    matrix->dims[s->in_weights] = tensors[2].dims[s->in_weights];
    matrix->dims[!s->in_weights] = size_k(op);
    brz_tensor_pack(matrix, NULL);
    const double places = (double)matrix->dims[0] * (double)matrix->dims[1];
    brz_text_printf(text, " --encoding=%s%s+", s->in_weights ? ":" : "", s->is_coo ? "coo" : "csr");
    brz_text_float(text, entries < places ? (float)(1 - entries / places) : 0);
    brz_text_put(text, s->in_weights ? ":" : "::");
    brz_matmul_print_options(op, tensors, text);
    brz_text_printf(text, " %s:%s", BRZ_DIMS_OF(&tensors[0]), BRZ_DIMS_OF(&tensors[1]));
}

const brz_operation_kind brz_sparse_matmul_kind = {"matmul",       describe, check,
                                                   choose_layouts, lower,    print};

brz_status brz_sparse_matmul_create(brz_device *device, const brz_sparse_matmul_desc *desc,
                                    brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_SPARSE_MATMUL, primitive);
}
