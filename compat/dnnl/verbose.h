// ONEDNN_VERBOSE: lines on standard output, in oneDNN's format.
#pragma once

#include <stdio.h>

#include "base.h"

enum {
    LOG_ERRORS = 1,
    LOG_CHECKS = 2,   // why a call is invalid
    LOG_DISPATCH = 4, // why it is unimplemented
    LOG_CREATION = 8,
    LOG_EXECUTION = 16,
};

bool is_logging(unsigned what);
double milliseconds(void);
void log_error(const char *message);
// The arguments give run-time dims.
void log_primitive(const char *operation, const_dnnl_primitive_desc_t pd, int count,
                   const dnnl_exec_arg_t *args, double start);

// The fields of such a line.
void print_tensors(FILE *out, const_dnnl_primitive_desc_t pd, int count,
                   const dnnl_exec_arg_t *args);
void print_attributes(FILE *out, const_dnnl_primitive_desc_t pd);
void print_parameters(FILE *out, const_dnnl_primitive_desc_t pd);
void print_problem(FILE *out, const_dnnl_primitive_desc_t pd, int count,
                   const dnnl_exec_arg_t *args);

void print_dims(FILE *out, const dnnl_dim_t *dims, int count);
void print_tag(FILE *out, const_dnnl_memory_desc_t desc);
// The tensor or else its gradient, with this run's sizes; or an empty descriptor.
const_dnnl_memory_desc_t logged_desc(const_dnnl_primitive_desc_t pd, int id, int count,
                                     const dnnl_exec_arg_t *args);
