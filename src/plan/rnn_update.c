#include "plan/rnn_update.h"

#include <stdio.h>

#include "cpu/rnn.h"
#include "gpu/lists.h"

void brz_rnn_update_choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                           brz_choices *choices) {
#define AS_NAME(NAME, name) #name,
    static const char *const names[] = {BRZ_CELL_FORMULAS(AS_NAME)};
    (void)hw, (void)tuning;
    brz_config config = {0};
    snprintf(config.label, sizeof config.label, "%s",
             names[((const brz_rnn_update *)problem)->formula]);
    brz_offer(choices, &config);
}

brz_status brz_plan_rnn_update(brz_plan *plan, const brz_rnn_update *problem) {
    static const brz_impl *const cpu_updates[] = {&brz_cpu_rnn_update, NULL};
    const bool on_cpu = plan->device->hw.dialect == BRZ_DIALECT_NONE;
    return brz_dispatch(plan, "cell update", on_cpu ? cpu_updates : brz_gpu_rnn_updates, problem);
}
