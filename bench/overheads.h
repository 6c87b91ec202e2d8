// What the two files of build/overheads share.
#pragma once

#include "core/base.h"

void must(brz_status status); // or exits with the library's message
double now_us(void);
double quantile(double *samples, int count, double share); // sorts them

// A matmul with weights stored N x K.
brz_primitive *create_matmul(brz_device *device, brz_dtype type, int64_t m, int64_t k, int64_t n,
                             brz_post_ops post_ops);

// Prints the host time of brz_run on a CUDA device, beside that of launching its kernel directly.
void report_launch(brz_device *device);
