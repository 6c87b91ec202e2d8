// dst = post_ops(src) in another type or layout, as a map.
#include "ops/print.h"
#include "ops/unary.h"

#define FIRST_DESC_SIZE 40

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_reorder_desc desc;
    BRZ_TRY(brz_import("the reorder descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    op->takes_dynamic = op->reads_nibbles = true;
    BRZ_TRY(brz_unary_describe(op, desc.src, desc.dst, desc.post_ops));
    for (int i = 0; i < 2; i++)
        if (op->operands[i].tensor.layout == BRZ_ANY)
            return brz_fail(BRZ_INVALID,
                            "%s has layout BRZ_ANY; a reorder needs the one that brz_query_tensor "
                            "gives for the primitive that uses it",
                            op->operands[i].name);
    return BRZ_OK;
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    brz_unary_print_tensors(op, " --sdt=", " --stag=", text);
    const unsigned dynamic = brz_dynamic_mask(declared, 0);
    if (dynamic) brz_text_printf(text, " --runtime-dim-mask=%u", dynamic);
    brz_unary_print_problem(op, text);
}

const brz_operation_kind brz_reorder_kind = {"reorder", describe,        brz_unary_check,
                                             NULL,      brz_unary_lower, print};

brz_status brz_reorder_create(brz_device *device, const brz_reorder_desc *desc,
                              brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_REORDER, primitive);
}
