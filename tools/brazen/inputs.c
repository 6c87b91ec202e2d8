#include "inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

brz_status parse_each_input(const char *text, value_parser parse, void *values, size_t pitch,
                            int *count) {
    char *copy = formatted("%s", text);
    brz_status status = BRZ_OK;
    *count = 0;
    for (char *rest = copy; rest && !status; ++*count)
        status = *count < BRZ_MAX_INPUTS
                     ? parse(strsep(&rest, ":"), (char *)values + (size_t)*count * pitch)
                     : brz_fail(BRZ_INVALID, "expected at most %d inputs", BRZ_MAX_INPUTS);
    free(copy);
    return status;
}

brz_status parse_input_dtypes(const char *text, void *value) {
    input_specs *s = value;
    return parse_each_input(text, parse_dtype, &s->at->dtype, sizeof *s->at, &s->dtype_count);
}

brz_status parse_input_tags(const char *text, void *value) {
    input_specs *s = value;
    return parse_each_input(text, parse_tag, &s->at->tag, sizeof *s->at, &s->tag_count);
}

brz_status parse_input_strides(const char *text, void *value) {
    input_specs *s = value;
    return parse_each_input(text, parse_strides, &s->at->strides, sizeof *s->at, &s->strides_count);
}

brz_status parse_dst_tag(const char *text, void *value) {
    layout_tag *tag = &((input_specs *)value)->dst.tag;
    *tag = (layout_tag){.layout = BRZ_DENSE};
    return strcmp(text, "undef") == 0 ? BRZ_OK : parse_tag(text, tag);
}

brz_status check_field_count(const char *option_name, int field_count, int input_count) {
    if (field_count == 1 || field_count == input_count) return BRZ_OK;
    return brz_fail(BRZ_INVALID, "expected --%s to have one field or %d, not %d", option_name,
                    input_count, field_count);
}

brz_status problem_add_inputs(problem *p, const input_specs *specs, const dim_list *dst_dims,
                              int count, const dim_list *dims) {
    BRZ_TRY(check_field_count("sdt", specs->dtype_count, count));
    BRZ_TRY(check_field_count("stag", specs->tag_count, count));
    BRZ_TRY(check_field_count("sstrides", specs->strides_count, count));
    tensor_spec dst = specs->dst;
    if (dst.tag.layout == BRZ_DENSE) {
        dst.dtype = specs->at[0].dtype;
        dst.tag.layout = BRZ_ANY;
    }
    problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &dst, dst_dims, 0);

    for (int i = 0; i < count; i++) {
        const tensor_spec spec = {.dtype = specs->at[i % specs->dtype_count].dtype,
                                  .tag = specs->at[i % specs->tag_count].tag,
                                  .strides = specs->at[i % specs->strides_count].strides};
        char name[16];
        snprintf(name, sizeof name, "src%d", i);
        // Among many inputs, infinities and NaN in each would leave few sums to check.
        const role use = i < 3 ? ROLE_VALUES : ROLE_OPERAND;
        p->lists[i] = problem_add(p, BRZ_SRC_AT(i), use, name, &spec, &dims[i], 0);
    }
    return BRZ_OK;
}
