#include "cpu/reference/channel_norm.h"

bool ref_prepare_batch_norm(ref_problem *problem) {
    return ref_prepare_channel_norm(problem, false);
}
