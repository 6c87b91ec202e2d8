// A Level Zero driver for tests, which the real loader takes from ZE_ENABLE_ALT_DRIVERS. Kernels
// and memory go to a CPU OpenCL runtime that has fine-grained SVM.
//
// TEST_ZE_DRIVERS lists the drivers to play, as in "dg2+npu,broken,pvc": devices are joined by "+",
// and are one of intel_gpus.h, "npu", or "lost" (every query fails). "broken" cannot list devices.
// TEST_QUIRKS may hold: old-api (1.3, so no in-order lists and no zeInitDrivers), no-source (only
// SPIR-V is compiled), bad-binaries (native binaries are refused), no-new-init (zeInitDrivers is
// fatal).
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <level_zero/ze_ddi.h>

#include "lazy.h"

enum { TICKS_PER_SECOND = 19200000, TIMESTAMP_BITS = 36 };

typedef struct cpu_runtime {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} cpu_runtime;

const cpu_runtime *cpu(void);

// Takes the command over.
ze_result_t append(ze_command_list_handle_t list, lazy_command command, ze_event_handle_t signal,
                   uint32_t wait_count, ze_event_handle_t *waits);
ze_result_t append_launch(ze_command_list_handle_t list, ze_kernel_handle_t handle,
                          const ze_group_count_t *groups, ze_event_handle_t signal,
                          uint32_t wait_count, ze_event_handle_t *waits);
