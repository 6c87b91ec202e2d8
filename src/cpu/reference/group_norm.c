#include "cpu/reference/channel_norm.h"

bool ref_prepare_group_norm(ref_problem *problem) {
    return ref_prepare_channel_norm(problem, true);
}
