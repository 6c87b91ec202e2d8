#include "gpu/nvidia/sm90/operands.h"

#include <string.h>

#include "jit/access.h"

#define MAX_STRIDE_BYTES ((int64_t)1 << 40)

static bool allows(brz_math math, brz_dtype dtype) {
    return math == BRZ_MATH_ANY || math == (dtype == BRZ_F16 ? BRZ_MATH_F16 : BRZ_MATH_BF16);
}

// Types of 8 bits or fewer, all of whose values both f16 and bf16 hold.
static bool is_narrow(brz_dtype dtype) { return brz_dtype_bits(dtype) <= 8 && dtype != BRZ_E8M0; }

static bool is_f8(brz_dtype dtype) { return dtype == BRZ_F8_E4M3 || dtype == BRZ_F8_E5M2; }

static bool is_shared_by_columns(const brz_view *scales, int n_axis) {
    for (int b = 0; b < scales->block_count; b++)
        if (scales->blocks[b].dim == n_axis)
            return scales->grouped && scales->blocks[b].size % 128 == 0;
    return !scales->strides[n_axis];
}

bool brz_sm90_scales_cover(const brz_contraction *problem, int step_k) {
    return brz_factors_depth(problem, step_k) == step_k &&
           is_shared_by_columns(&problem->b_factors.scales, brz_axis_n(problem));
}

brz_dtype brz_sm90_input_type(const brz_contraction *problem) {
    brz_dtype a = problem->a.dtype, b = problem->b.dtype;
    if (brz_sums_integers(problem)) return is_narrow(a) && is_narrow(b) ? BRZ_S8 : 0;
    if (is_f8(a) && is_f8(b) && problem->allows_short_sums && brz_sm90_scales_cover(problem, 128))
        return BRZ_F8_E4M3;
    if (is_narrow(a)) a = b == BRZ_BF16 ? b : BRZ_F16;
    if (is_narrow(b))
        b = a == BRZ_BF16 || (a == BRZ_F32 && problem->math == BRZ_MATH_BF16) ? BRZ_BF16 : BRZ_F16;
    if (a > BRZ_BF16 || b > BRZ_BF16) return 0;
    if (a != BRZ_F32 && b != BRZ_F32) return a == b ? a : BRZ_F32; // tf32 holds both exactly
    if (problem->math == BRZ_MATH_STRICT) return 0;
    const brz_dtype narrower = a == BRZ_F32 ? b : a;
    return narrower != BRZ_F32 && allows(problem->math, narrower) ? narrower : BRZ_F32;
}

brz_dtype brz_sm90_operand_type(const brz_contraction *problem, const brz_view *operand) {
    const brz_dtype dtype = brz_sm90_input_type(problem);
    if (dtype == BRZ_F8_E4M3) return operand->dtype;
    return dtype == BRZ_S8 && operand->dtype == BRZ_U8 ? BRZ_U8 : dtype;
}

bool brz_sm90_is_map_stride(int64_t size, int64_t stride, int bytes) {
    return size == 1 ||
           (stride > 0 && stride * bytes % 16 == 0 && stride * bytes < MAX_STRIDE_BYTES);
}

// The stride of an axis of size 1 is never used, but must still be a valid one.
void brz_sm90_set_map_axis(brz_tile_map *map, int axis, int64_t size, int64_t stride) {
    const int64_t bytes = brz_dtype_bytes(map->dtype);
    map->dims[axis] = (uint64_t)size;
    map->stride_bytes[axis] =
        (uint64_t)(size > 1 ? stride * bytes : brz_round_up((int64_t)map->dims[0] * bytes, 16));
}

// All batch axes share the map's third coordinate, in steps of their strides' greatest common
// divisor. Returns that step, or 0 if the view broadcasts along them all.
static int64_t batch_step(const brz_space *space, const brz_view *view, int64_t *count) {
    int64_t step = 0, last = 0;
    for (int axis = 0; axis < space->rank - 2; axis++) {
        last += view->strides[axis] * (space->dims[axis] - 1);
        for (int64_t other = view->strides[axis]; other;) {
            const int64_t rest = step % other;
            step = other;
            other = rest;
        }
    }
    *count = step ? last / step + 1 : 1;
    return step;
}

static bool map_axes(const brz_contraction *problem, const brz_view *view, int inner, int outer,
                     brz_sm90_matrices *matrices) {
    const brz_space *space = &problem->chain.space;
    const int64_t bytes = brz_dtype_bytes(view->dtype);
    *matrices =
        (brz_sm90_matrices){.view = *view,
                            .inner_size = inner == BRZ_AXIS_K ? problem->k : space->dims[inner],
                            .outer_size = outer == BRZ_AXIS_K ? problem->k : space->dims[outer],
                            .pitch = view->strides[outer],
                            .transposed = outer == BRZ_AXIS_K};
    // The stride of an axis of size 1 is never used, and may be anything.
    if (matrices->outer_size == 1) matrices->pitch = brz_round_up(matrices->inner_size, 32);
    matrices->view.strides[outer] = matrices->pitch;

    const int64_t step = matrices->batch_step = batch_step(space, view, &matrices->batch_count);
    return !view->block_count && !view->folds.count &&
           (view->strides[inner] == 1 || matrices->inner_size == 1) &&
           matrices->pitch >= matrices->inner_size &&
           brz_view_row_alignment(&matrices->view, inner) == 16 &&
           matrices->batch_count <= INT32_MAX &&
           brz_greater(matrices->pitch, step) * bytes < MAX_STRIDE_BYTES;
}

bool brz_sm90_map_input(const brz_contraction *problem, const brz_view *view, int outer_axis,
                        brz_sm90_matrices *matrices) {
    if (view->dtype != brz_sm90_operand_type(problem, view)) return false;
    return map_axes(problem, view, BRZ_AXIS_K, outer_axis, matrices) ||
           (brz_dtype_bytes(view->dtype) == 2 &&
            map_axes(problem, view, outer_axis, BRZ_AXIS_K, matrices));
}

static bool map_along_k(const brz_contraction *problem, const brz_view *view, int outer_axis,
                        brz_sm90_matrices *matrices) {
    if (!map_axes(problem, view, BRZ_AXIS_K, outer_axis, matrices)) return false;
    if (!brz_dtype_is_nibble(view->dtype)) return true;
    matrices->view.dtype = BRZ_U8;
    for (int axis = 0; axis < BRZ_AXIS_K; axis++) matrices->view.strides[axis] /= 2;
    matrices->inner_size = brz_ceil_div(matrices->inner_size, 2);
    matrices->pitch /= 2;
    matrices->batch_step /= 2;
    return true;
}

brz_status brz_sm90_plan_along_k(brz_plan *plan, const brz_contraction *problem, int outer_axis,
                                 brz_dtype dtype, brz_sm90_matrices *matrices) {
    const brz_view *view = outer_axis == brz_axis_m(problem) ? &problem->a : &problem->b;
    if (view->dtype == dtype && map_along_k(problem, view, outer_axis, matrices)) return BRZ_OK;
    brz_view packed;
    BRZ_TRY(brz_contraction_repack(plan, problem, outer_axis, BRZ_AXIS_K, dtype, &packed));
    if (map_along_k(problem, &packed, outer_axis, matrices)) return BRZ_OK;
    return brz_fail(BRZ_UNSUPPORTED, "an input is too large for a tile map");
}

brz_status brz_sm90_plan_input(brz_plan *plan, const brz_contraction *problem, int outer_axis,
                               brz_sm90_matrices *matrices) {
    const brz_view *view = outer_axis == brz_axis_m(problem) ? &problem->a : &problem->b;
    const brz_dtype dtype = brz_sm90_operand_type(problem, view);
    // A box starts on 16 bytes, and a group on any row.
    if (brz_cuts_m(problem) && view == &problem->a)
        return brz_sm90_plan_along_k(plan, problem, outer_axis, dtype, matrices);
    if (brz_sm90_map_input(problem, view, outer_axis, matrices)) return BRZ_OK;

    const bool stays_transposed =
        brz_dtype_bytes(dtype) == 2 && problem->chain.space.dims[outer_axis] > 1 &&
        brz_view_axis_offset(view, outer_axis, 1) < brz_view_axis_offset(view, BRZ_AXIS_K, 1);
    brz_view packed;
    BRZ_TRY(brz_contraction_repack(plan, problem, outer_axis,
                                   stays_transposed ? outer_axis : BRZ_AXIS_K, dtype, &packed));
    if (brz_sm90_map_input(problem, &packed, outer_axis, matrices)) return BRZ_OK;
    return brz_fail(BRZ_UNSUPPORTED, "an input is too large for a tile map");
}

bool brz_sm90_map_output(const brz_contraction *problem, const brz_view *view,
                         brz_sm90_matrices *matrices) {
    // A store writes whole 16-byte pieces, even where the map ends inside one.
    return brz_dtype_bytes(view->dtype) == 2 && brz_size_n(problem) % 8 == 0 &&
           map_axes(problem, view, brz_axis_n(problem), brz_axis_m(problem), matrices);
}

void brz_sm90_emit_narrow_map(brz_recipe *recipe, const char *name, const brz_space *space,
                              const brz_sm90_matrices *matrices, int box_bytes, int box_rows) {
    const brz_view *view = &matrices->view;
    const int64_t bytes = brz_dtype_bytes(view->dtype);
    const int64_t step = matrices->batch_step;
    const brz_tile_map map = {.dtype = view->dtype,
                              .as_tf32 = view->dtype == BRZ_F32,
                              .rank = 3,
                              .dims = {(uint64_t)matrices->inner_size,
                                       (uint64_t)matrices->outer_size,
                                       (uint64_t)matrices->batch_count},
                              .stride_bytes = {0, (uint64_t)(matrices->pitch * bytes),
                                               (uint64_t)((step ? step : matrices->pitch) * bytes)},
                              .box = {(uint32_t)(box_bytes / bytes), (uint32_t)box_rows, 1}};
    char field[32], *suffix = stpcpy(field, name);
    stpcpy(suffix, "_map");
    brz_pass_tile_map(recipe, field, view->place, &map);

    brz_view batches = {0};
    for (int axis = 0; step && axis < space->rank - 2; axis++)
        batches.strides[axis] = view->strides[axis] / step;
    stpcpy(suffix, "_batch");
    brz_emit_offset(recipe, field, space, &batches);
}

void brz_sm90_emit_map(brz_recipe *recipe, const char *name, const brz_space *space,
                       const brz_sm90_matrices *matrices, int box_rows) {
    brz_sm90_emit_narrow_map(recipe, name, space, matrices, 128, box_rows);
}

static void emit_tail_map(brz_recipe *recipe, const char *name, const brz_space *space,
                          const brz_sm90_matrices *matrices, int box_rows) {
    char tail[16];
    stpcpy(stpcpy(tail, name), "_tail");
    brz_sm90_emit_map(recipe, tail, space, matrices, box_rows);
}

void brz_sm90_emit_matrices(brz_recipe *recipe, const char *name, const brz_space *space,
                            const brz_sm90_matrices *matrices, int box_rows) {
    brz_sm90_emit_map(recipe, name, space, matrices, box_rows);
    emit_tail_map(recipe, name, space, matrices, (int)((matrices->outer_size - 1) % box_rows) + 1);
}

void brz_sm90_emit_rows(brz_recipe *recipe, const brz_contraction *problem,
                        const brz_sm90_matrices *a, int box_rows) {
    const brz_space *space = &problem->chain.space;
    if (!brz_cuts_m(problem)) {
        brz_sm90_emit_matrices(recipe, "a", space, a, box_rows);
        return;
    }
    const int rows = (int)brz_lesser(brz_size_m(problem), box_rows);
    brz_pass_size(recipe, "a_rows", rows);
    brz_sm90_emit_map(recipe, "a", space, a, rows);
    emit_tail_map(recipe, "a", space, a, rows);
}
