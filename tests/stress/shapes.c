// Memory stays flat over 100,000 distinct shapes: of primitives that come and go, or of one with
// dynamic sizes. The shapes differ in each dim that the case gives as 7.
#include <stdio.h>
#include <string.h>

#include "ops/primitive.h"
#include "saboteur.h"
#include "specimen.h"

enum { VARIED = 7, SHAPES = 100000, SETTLED = 20000, SLACK_BYTES = 256 << 10 };

static brz_status plan_shape(subject *s, const problem *model, int64_t size,
                             const brz_primitive *dynamic) {
    problem *p = s->problem;
    for (int i = 0; i < p->operand_count; i++) {
        brz_tensor *tensor = dynamic ? &p->operands[i].actual : &p->operands[i].declared;
        for (uint32_t d = 0; d < tensor->rank; d++) {
            if (model->operands[i].actual.dims[d] != VARIED) continue;
            tensor->dims[d] = size;
            tensor->layout = BRZ_DENSE;
            tensor->block_count = 0;
            memset(tensor->strides, 0, sizeof tensor->strides);
        }
    }
    if (dynamic) {
        brz_arg items[MAX_ARGS];
        size_t bytes;
        return brz_scratch_size(dynamic, problem_args(p, (void *[MAX_OPERANDS]){0}, items), &bytes);
    }
    brz_primitive *primitive;
    BRZ_TRY(brz_primitive_create(&s->device, p->desc, &primitive));
    brz_primitive_destroy(primitive);
    return BRZ_OK;
}

brz_status stress_shapes(subject *s) {
    static problem model;
    brz_primitive *primitive;
    brz_status status = subject_create(s, &primitive);
    model = *s->problem;
    int64_t settled_bytes = 0;
    sabotage = (saboteur){.is_watching = true};
    // In a scattered order, so that every tile has been met early on.
    for (int64_t i = 0; i < SHAPES && !status; i++) {
        if (i == SETTLED) settled_bytes = sabotage.host_bytes;
        const int64_t size = i < SETTLED / 2 ? i : SETTLED / 2 + i * 7919 % (SHAPES - SETTLED / 2);
        status = plan_shape(s, &model, size + 1, model.operands[0].dynamic ? primitive : NULL);
    }
    const int64_t growth = sabotage.host_bytes - settled_bytes;
    sabotage.is_watching = false;
    brz_primitive_destroy(primitive);
    BRZ_TRY(status);
    if (growth > SLACK_BYTES) return wrong("memory grew by %" PRId64 " bytes", growth);
    snprintf(s->problem->reason, sizeof s->problem->reason, "grew by %" PRId64 " bytes", growth);
    return BRZ_OK;
}
