// Every primitive ends by zeroing the padding of what it writes. This one does only that.
#include <stdio.h>

#include "ops/print.h"

#define FIRST_DESC_SIZE 16

static brz_status describe(const void *theirs, brz_operation *op) {
    brz_zeropad_desc desc;
    BRZ_TRY(brz_import("the zeropad descriptor", &desc, sizeof desc, theirs,
                       *(const uint32_t *)theirs, FIRST_DESC_SIZE));
    return brz_operation_add(op, BRZ_DST, "dst", desc.dst, BRZ_WRITTEN);
}

static brz_status check(const brz_operation *op) {
    if (op->operands[0].tensor.layout != BRZ_ANY) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "dst has layout BRZ_ANY; zeropad needs the one that it is in");
}

static brz_status lower(const brz_operation *op, brz_plan *plan) {
    (void)op;
    snprintf(plan->impl, sizeof plan->impl, "padding only");
    return BRZ_OK;
}

static void print(const brz_operation *op, const brz_operation *declared, brz_text *text) {
    (void)declared;
    const brz_tensor dst = brz_print_tensor(op, 0);
    brz_text_printf(text, " --dt=%s", brz_dtype_name(dst.dtype));
    brz_print_tag(text, " --tag=", &dst);
    brz_print_strides(text, " --strides=", 1, &dst);
    brz_text_printf(text, " %s", BRZ_DIMS_OF(&dst));
}

const brz_operation_kind brz_zeropad_kind = {"zeropad", describe, check, NULL, lower, print};

brz_status brz_zeropad_create(brz_device *device, const brz_zeropad_desc *desc,
                              brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_ZEROPAD, primitive);
}
