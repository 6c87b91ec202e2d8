// Each family's GPU implementations, from the most tuned to the generic. Lists end with NULL.
#pragma once

#include "plan/dispatch.h"

extern const brz_impl *const brz_gpu_contractions[];
extern const brz_impl *const brz_gpu_gated_products[];
extern const brz_impl *const brz_gpu_sparse_products[];
extern const brz_impl *const brz_gpu_roundings[];
extern const brz_impl *const brz_gpu_implicits[];
extern const brz_impl *const brz_gpu_convolutions[];
extern const brz_impl *const brz_gpu_attentions[];
extern const brz_impl *const brz_gpu_rnns[];
extern const brz_impl *const brz_gpu_rnn_updates[];
extern const brz_impl *const brz_gpu_maps[];
extern const brz_impl *const brz_gpu_rows[];
extern const brz_impl *const brz_gpu_reductions[];
extern const brz_impl *const brz_gpu_norms[];
extern const brz_impl *const brz_gpu_norm_coefficients[];
extern const brz_impl *const brz_gpu_channel_sums[];
extern const brz_impl *const brz_gpu_affines[];
extern const brz_impl *const brz_gpu_windows[];
extern const brz_impl *const brz_gpu_lrns[];
