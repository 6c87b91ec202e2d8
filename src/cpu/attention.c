// Plans attention on the CPU engine.
#include <stdio.h>
#include <stdlib.h>

#include "cpu/attention_blocks.h"
#include "cpu/workers.h"

static void choose(const brz_hw *hw, const brz_tuning *tuning, const void *problem,
                   brz_choices *choices) {
    (void)hw, (void)tuning;
    brz_config config = {0};
    snprintf(config.label, sizeof config.label,
             brz_attention_is_backward(problem) ? "backward" : "forward");
    brz_offer(choices, &config);
}

static double cycles_of(const brz_attention *p) {
    enum { PRODUCTS_PER_CYCLE = 16, ROWS_PER_READ = 4 }; // reading a key costs as much as these
    return (double)p->batch * p->key_heads * (brz_attention_rows(p) + ROWS_PER_READ) *
           brz_attention_band(p, 1) * (p->size + p->value_size) / PRODUCTS_PER_CYCLE;
}

static brz_status emit(brz_plan *plan, const void *problem, const brz_config *config) {
    (void)config;
    const brz_hw *hw = &plan->device->hw;
    brz_attention_task *task = malloc(sizeof *task);
    if (!task) return brz_out_of_memory();
    brz_attention_copy(&task->problem, problem);
    task->kernels = brz_cpu_kernels_for(hw->isa);
    task->table = BRZ_FOR_ISA(brz_attention_kernels, hw->isa);
    task->workers = brz_workers_for(hw, cycles_of(problem));
    const brz_task pass = brz_attention_is_backward(problem) ? brz_attention_backward(plan, task)
                                                             : brz_attention_forward(plan, task);
    task->rooms =
        brz_plan_scratch(plan, task->workers * task->room_floats * (int64_t)sizeof(float));
    return brz_plan_add(plan, pass);
}

const brz_impl brz_cpu_attention = {"cpu:attention", choose, emit};
