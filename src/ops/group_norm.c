#include "ops/channel_norm.h"

const brz_operation_kind brz_group_norm_kind = {.name = "gnorm",
                                                .describe = brz_channel_norm_describe,
                                                .check = brz_channel_norm_check,
                                                .choose_layouts = brz_channel_norm_choose_layouts,
                                                .lower = brz_channel_norm_lower,
                                                .print = brz_channel_norm_print};

brz_status brz_group_norm_create(brz_device *device, const brz_channel_norm_desc *desc,
                                 brz_primitive **primitive) {
    return brz_create_kind(device, desc, BRZ_KIND_GROUP_NORM, primitive);
}
