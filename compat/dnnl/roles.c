// What each of oneDNN's arguments is to Brazen. An RNN has its own table.
#include "pd.h"

#define AND_DIFF(id, slot, name, family, index)                                                    \
    {DNNL_ARG_##id, slot, name, dnnl_query_##family##_md, index}, {                                \
        DNNL_ARG_DIFF_##id, BRZ_DIFF(slot), "diff_" name, dnnl_query_diff_##family##_md, index     \
    }

static const role roles[] = {
    AND_DIFF(SRC, BRZ_SRC, "src", src, 0),
    AND_DIFF(SRC_1, BRZ_SRC1, "src", src, 1),
    {DNNL_ARG_SRC_2, BRZ_CONDITION, "src", dnnl_query_src_md, 2},
    AND_DIFF(WEIGHTS, BRZ_WEIGHTS, "wei", weights, 0),
    AND_DIFF(BIAS, BRZ_BIAS, "bia", weights, 1),
    AND_DIFF(DST, BRZ_DST, "dst", dst, 0),
    AND_DIFF(SCALE, BRZ_SCALE, "scale", weights, 0),
    AND_DIFF(SHIFT, BRZ_SHIFT, "shift", weights, 1),
    {DNNL_ARG_MEAN, BRZ_MEAN, "mean", dnnl_query_src_md, 1},
    {DNNL_ARG_VARIANCE, BRZ_VARIANCE, "variance", dnnl_query_src_md, 2},
    {DNNL_ARG_WORKSPACE, BRZ_WORKSPACE, "ws", dnnl_query_workspace_md, 0},
    {DNNL_ARG_SCRATCHPAD, BRZ_SCRATCH, "scratchpad", dnnl_query_scratchpad_md, 0},
    {DNNL_ARG_ATTR_DROPOUT_PROBABILITY, 0, "dropout's probability", dnnl_query_undef, 0},
    {DNNL_ARG_ATTR_DROPOUT_SEED, BRZ_DROPOUT_SEED, "dropout's seed", dnnl_query_undef, 0},
    {DNNL_ARG_ATTR_DROPOUT_OFFSET, BRZ_DROPOUT_OFFSET, "dropout's offset", dnnl_query_undef, 0},
    {DNNL_ARG_ATTR_DROPOUT_MASK, BRZ_DROPOUT_MASK, "dropout's mask", dnnl_query_undef, 0},
    {DNNL_ARG_ATTR_ROUNDING_SEED, BRZ_ROUNDING_SEED, "the rounding seed", dnnl_query_undef, 0},
};

role role_of(int id) {
    for (int i = 0; i < COUNT(roles); i++)
        if (roles[i].id == id) return roles[i];
    return (role){.id = id};
}
