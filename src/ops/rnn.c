#include "ops/operation.h"

static brz_status describe(const void *desc, brz_operation *op) {
    (void)desc;
    return brz_fail(BRZ_UNSUPPORTED, "%s is not implemented", op->kind->name);
}

const brz_operation_kind brz_rnn_kind = {.name = "rnn", .describe = describe};
