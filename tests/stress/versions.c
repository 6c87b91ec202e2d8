// Descriptors from older and newer headers: no byte past `size` is read, a newer field is refused
// only if it is set, and a field that is unused today must be zero, so that it can be used later.
#include <stdlib.h>
#include <string.h>

#include "ops/primitive.h"
#include "stress.h"
#include "support.h"

const char *descriptor_fields(const void *desc) {
    static const char *const letters[] = {
        [BRZ_KIND_MATMUL] = "ttttPuut",
        [BRZ_KIND_ELTWISE] = "ttPuffztt",
        [BRZ_KIND_BINARY] = "ttttPuz",
        [BRZ_KIND_REORDER] = "ttP",
        [BRZ_KIND_PRELU] = "tttPttt",
        [BRZ_KIND_SUM] = "pptPcz",
        [BRZ_KIND_CONCAT] = "ptPcu",
        [BRZ_KIND_SHUFFLE] = "ttPluz",
        [BRZ_KIND_SOFTMAX] = "ttttPuu",
        [BRZ_KIND_LAYER_NORM] = "tttttttttttttPfuuz",
        [BRZ_KIND_BATCH_NORM] = "tttttttttttPfuuz",
        [BRZ_KIND_GROUP_NORM] = "tttttttttttPfuuz",
        [BRZ_KIND_REDUCTION] = "ttPuffz",
        [BRZ_KIND_POOLING] = "tttttPllllllllllllllluz",
        [BRZ_KIND_RESAMPLING] = "ttttPuz",
        [BRZ_KIND_LRN] = "ttttPuufffz",
        [BRZ_KIND_ZEROPAD] = "t",
        [BRZ_KIND_CONVOLUTION] = "ttttttttPllllllllllllllluu",
        [BRZ_KIND_DECONVOLUTION] = "ttttttttPllllllllllllllluu",
        [BRZ_KIND_INNER_PRODUCT] = "ttttttttPuz",
        [BRZ_KIND_GROUPED_MATMUL] = "tttttPuz",
        [BRZ_KIND_GATED_MLP] = "tttttPuu",
        [BRZ_KIND_ATTENTION] = "ttttttttttttttttPpluf",
        [BRZ_KIND_RNN] = "uuttttttttttttttttttttttttttPufuuuu",
        [BRZ_KIND_SPARSE_MATMUL] = "ttttttPuz",
    };
    return letters[((const uint32_t *)desc)[1]];
}

// Creates from a copy of `size` bytes, in which the byte at `set`, unless that is 0, is 1.
static brz_status create_resized(subject *s, uint32_t size, size_t set) {
    const uint32_t known = *(const uint32_t *)s->problem->desc;
    unsigned char *copy = allocate_zeroed(size, 1);
    memcpy(copy, s->problem->desc, size < known ? size : known);
    memcpy(copy, &size, sizeof size);
    if (set) copy[set] = 1;
    brz_primitive *primitive;
    const brz_status status = brz_primitive_create(&s->device, copy, &primitive);
    brz_primitive_destroy(primitive);
    free(copy);
    return status;
}

brz_status stress_versions(subject *s) {
    problem *p = s->problem;
    const uint32_t known = *(const uint32_t *)p->desc;
    BRZ_TRY(create_resized(s, known + 16, 0));
    if (create_resized(s, known + 16, known + 15) != BRZ_UNSUPPORTED)
        return wrong("a newer field was ignored");
    for (uint32_t size = 8; size < known; size += 4) {
        const brz_status status = create_resized(s, size, 0);
        if (status != BRZ_INVALID && (status || size % 8))
            return wrong("a descriptor of %u bytes gave \"%s\"", size, brz_status_name(status));
    }
    size_t at = 8;
    for (const char *field = descriptor_fields(p->desc); *field; at += field_bytes(*field++))
        if (*field == 'z' && !create_resized(s, known, at))
            return wrong("the unused field at byte %zu was ignored", at);
    if (!p->step_count) return BRZ_OK;
    p->steps[0].unused = 1;
    return create_resized(s, known, 0) ? BRZ_OK : wrong("a post-op's unused field was ignored");
}
