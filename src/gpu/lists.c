#include "gpu/lists.h"

#include <brazen/config.h>

#include "gpu/generic/contraction_thin.h"
#include "gpu/generic/generic.h"
#include "gpu/matrix/matrix.h"
#include "plan/channel_norm.h"
#include "plan/contraction.h"
#include "plan/convolution.h"
#include "plan/implicit.h"
#include "plan/rnn.h"
#include "plan/rounding.h"
#include "plan/sparse.h"
#include "plan/window.h"

// clang-format off
BRZ_GPU_NVIDIA_ONLY(extern const brz_impl brz_sm90_decode, brz_sm90_contraction, brz_sm90_twins;)
BRZ_GPU_NVIDIA_ONLY(extern const brz_impl brz_sm90_implicit, brz_sm90_attention;)

const brz_impl *const brz_gpu_contractions[] = {
    BRZ_GPU_NVIDIA_ONLY(&brz_sm90_decode, &brz_sm90_contraction,)
    &brz_thin_contraction,
    &brz_matrix_contraction,
    &brz_generic_contraction,
    NULL,
};
const brz_impl *const brz_gpu_gated_products[] = {
    BRZ_GPU_NVIDIA_ONLY(&brz_sm90_twins,)
    &brz_twins_apart,
    NULL,
};
const brz_impl *const brz_gpu_implicits[] = {
    BRZ_GPU_NVIDIA_ONLY(&brz_sm90_implicit,)
    &brz_matrix_implicit,
    &brz_generic_implicit,
    NULL,
};
const brz_impl *const brz_gpu_attentions[] = {
    BRZ_GPU_NVIDIA_ONLY(&brz_sm90_attention,)
    &brz_matrix_attention,
    &brz_generic_attention,
    NULL,
};
// clang-format on

const brz_impl *const brz_gpu_convolutions[] = {&brz_generic_depthwise,
                                                &brz_convolution_by_products, NULL};
const brz_impl *const brz_gpu_sparse_products[] = {&brz_generic_sparse, NULL};
const brz_impl *const brz_gpu_roundings[] = {&brz_generic_rounding, NULL};
const brz_impl *const brz_gpu_rnns[] = {&brz_rnn_by_steps, NULL};
const brz_impl *const brz_gpu_rnn_updates[] = {&brz_generic_rnn_update, NULL};
const brz_impl *const brz_gpu_maps[] = {&brz_generic_map, NULL};
const brz_impl *const brz_gpu_rows[] = {&brz_generic_row, NULL};
const brz_impl *const brz_gpu_reductions[] = {&brz_generic_reduce, NULL};
const brz_impl *const brz_gpu_norms[] = {&brz_resident_norm, &brz_staged_norm, NULL};
const brz_impl *const brz_gpu_norm_coefficients[] = {&brz_generic_norm_coefficients, NULL};
const brz_impl *const brz_gpu_channel_sums[] = {&brz_generic_channel_sums,
                                                &brz_channel_sums_by_reductions, NULL};
const brz_impl *const brz_gpu_affines[] = {&brz_generic_affine, NULL};
const brz_impl *const brz_gpu_windows[] = {&brz_generic_window, NULL};
const brz_impl *const brz_gpu_lrns[] = {&brz_generic_lrn, &brz_lrn_by_windows, NULL};
