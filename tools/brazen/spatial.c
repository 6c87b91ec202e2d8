#include "spatial.h"

brz_status parse_spatial_pass(const char *text, void *value) {
    int position;
    BRZ_TRY(parse_choice(text, "FWD_D, FWD_I, BWD_D", &position));
    *(spatial_pass *)value = (spatial_pass)position;
    return BRZ_OK;
}

spatial_tensors spatial_add_tensors(problem *p, const spatial_settings *s, const dim_list *input,
                                    const dim_list *output) {
    spatial_tensors t = {0};
    if (s->pass != PASS_BACKWARD) {
        t.dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->output, output, 0);
        t.src = problem_add(p, BRZ_SRC, ROLE_OPERAND, "src", &s->input, input, 0);
        return t;
    }
    if (s->attributes.post_ops.count)
        problem_judge(p, VERDICT_SKIPPED, "a backward pass takes no post-ops");
    t.diff_src = problem_add(p, BRZ_DIFF(BRZ_SRC), ROLE_OUTPUT, "diff_src", &s->input, input, 0);
    t.diff_dst = problem_add(p, BRZ_DIFF(BRZ_DST), ROLE_OPERAND, "diff_dst", &s->output, output, 0);
    return t;
}
