// Weights as the operand of a product. All that can be done to them ahead of the steps is done
// here.
#include "core/tensor.h"
#include "plan/map.h"
#include "plan/reduce.h"
#include "plan/rnn_parts.h"

enum { LEAST_STEPS_TO_PACK = 3, MATRIX_ALIGNMENT = 128 };

static brz_tensor preferred_layout(const brz_hw *hw, brz_dtype dtype, int64_t depth,
                                   int64_t columns) {
    brz_tensor matrix = *BRZ_TENSOR_ANY(dtype, depth, columns);
    brz_contraction_weights_layout(hw, &matrix);
    return matrix;
}

void brz_rnn_weights_layout(const brz_hw *hw, brz_tensor *weights) {
    const int64_t *dims = weights->dims;
    const brz_tensor matrix = preferred_layout(hw, weights->dtype, dims[2], dims[3] * dims[4]);
    const int64_t block = brz_tensor_block(&matrix, 1);
    if (dims[3] > 1 && dims[4] % block) { // a block would straddle two gates
        brz_tensor_pack(weights, NULL);
        return;
    }
    const int64_t elements =
        brz_round_up(brz_tensor_span(&matrix), MATRIX_ALIGNMENT) / brz_dtype_bytes(matrix.dtype);
    weights->layout = BRZ_STRIDED;
    weights->strides[0] = dims[1] * elements;
    weights->strides[1] = elements;
    weights->strides[2] = matrix.strides[0];
    weights->strides[3] = brz_ceil_div(dims[4], block) * matrix.strides[1];
    weights->strides[4] = matrix.strides[1];
    weights->block_count = matrix.block_count;
    for (uint32_t b = 0; b < matrix.block_count; b++)
        weights->blocks[b] = (brz_block){matrix.blocks[b].dim ? 4 : 2, matrix.blocks[b].size};
}

static brz_view dense_scratch(brz_plan *plan, brz_dtype dtype, const brz_space *space) {
    const int64_t bytes = brz_space_count(space) * brz_dtype_bytes(dtype);
    return brz_view_dense(brz_plan_scratch(plan, bytes), dtype, space);
}

static bool gates_adjoin(const brz_view *view, int64_t width) {
    int64_t block = 1;
    for (int b = 0; b < view->block_count; b++)
        if (view->blocks[b].dim == 2) block *= view->blocks[b].size;
    return !brz_view_is_blocked(view, 1) && width % block == 0 &&
           view->strides[1] == width / block * view->strides[2];
}

// Makes one axis, the last, of the chosen gates and their channels.
static brz_status join_gates(const brz_rnn_track *track, const brz_rnn_matrix_spec *spec,
                             int64_t depth, brz_view whole, brz_view *joined) {
    brz_view view = brz_rnn_from(brz_rnn_part(track, whole), 1, spec->first_gate);
    if (view.dtype && spec->gates > 1 && !gates_adjoin(&view, spec->width)) {
        const brz_space space = brz_rnn_space(depth, spec->gates, spec->width);
        const brz_view copy = dense_scratch(track->plan, view.dtype, &space);
        BRZ_TRY(brz_rnn_copy(track->plan, space, view, copy));
        view = copy;
    }
    *joined = brz_rnn_arrange(view, depth > 1 ? 0 : BRZ_NO_AXIS, BRZ_NO_AXIS, 2);
    return BRZ_OK;
}

// Whether a product reads the view as it is. Matrix units can transpose only 16-bit types.
static bool suits_products(const brz_view *view, const brz_view *preferred) {
    if (view->block_count != preferred->block_count) return false;
    for (int b = 0; b < view->block_count; b++)
        if (view->blocks[b].dim != preferred->blocks[b].dim ||
            view->blocks[b].size != preferred->blocks[b].size)
            return false;
    const int inner = view->strides[0] != 1 && brz_dtype_bytes(view->dtype) == 2 ? 2 : 0;
    return view->block_count ||
           (view->strides[inner] == 1 && brz_view_row_alignment(view, inner) == 16);
}

// Copies the weights once, where each step's product would otherwise do so.
static brz_status pack(brz_plan *plan, brz_rnn_matrix *matrix) {
    const brz_space space = brz_rnn_space(matrix->depth, 1, matrix->columns);
    const brz_tensor layout =
        preferred_layout(&plan->device->hw, matrix->weights.dtype, matrix->depth, matrix->columns);
    brz_view packed = {.dtype = layout.dtype,
                       .alignment = 16,
                       .block_count = (int)layout.block_count,
                       .strides = {layout.strides[0], 0, layout.strides[1]}};
    for (int b = 0; b < packed.block_count; b++)
        packed.blocks[b] = (brz_block){2 * layout.blocks[b].dim, layout.blocks[b].size};
    if (!brz_space_count(&space) || suits_products(&matrix->weights, &packed)) return BRZ_OK;

    packed.place = brz_plan_scratch(plan, brz_tensor_span(&layout));
    BRZ_TRY(brz_rnn_copy(plan, space, matrix->weights, packed));
    matrix->weights = packed;
    return brz_plan_zero_padding(plan, &space, &packed);
}

// Products multiply the stored integers, so the zero point adds itself times each column's sum.
static brz_status dequantise(const brz_rnn_track *track, const brz_rnn_matrix_spec *spec,
                             brz_rnn_matrix *matrix) {
    const brz_rnn *rnn = track->rnn;
    const brz_space gates = brz_rnn_space(1, spec->gates, spec->width);
    const brz_view scales = dense_scratch(track->plan, BRZ_F32, &gates);
    brz_reduce sums = {.fold = BRZ_FOLD_SUM};
    brz_chain_init(&sums.chain, &gates, &scales);
    brz_rnn_append(&sums.chain, BRZ_MUL, rnn->scales.src);
    BRZ_TRY(brz_rnn_map(track->plan,
                        brz_rnn_from(brz_rnn_part(track, spec->scales), 1, spec->first_gate),
                        &sums.chain));
    matrix->scales = brz_rnn_row(scales, 0);
    if (!rnn->zero_points.src.dtype || !matrix->columns) return BRZ_OK;

    const brz_space terms = brz_rnn_space(matrix->depth, 1, matrix->columns);
    const brz_space columns = brz_rnn_space(1, 1, matrix->columns);
    matrix->offsets = brz_rnn_row(dense_scratch(track->plan, BRZ_F32, &columns), 0);
    brz_chain_init(&sums.term, &terms, &matrix->weights);
    brz_chain_init(&sums.chain, &columns, &matrix->offsets);
    brz_rnn_append(&sums.chain, BRZ_MUL, rnn->zero_points.src);
    return brz_plan_reduce(track->plan, &sums);
}

brz_status brz_rnn_matrix_of(const brz_rnn_track *track, const brz_rnn_matrix_spec *spec,
                             brz_rnn_matrix *matrix) {
    const int64_t columns = spec->gates * spec->width;
    *matrix = (brz_rnn_matrix){.depth = spec->transposed ? columns : spec->depth,
                               .columns = spec->transposed ? spec->depth : columns};
    BRZ_TRY(join_gates(track, spec, spec->depth, spec->weights, &matrix->weights));
    BRZ_TRY(join_gates(track, spec, 1, spec->bias, &matrix->bias));
    if (spec->transposed) matrix->weights = brz_rnn_arrange(matrix->weights, 2, BRZ_NO_AXIS, 0);
    if (spec->scales.dtype) BRZ_TRY(dequantise(track, spec, matrix));
    const bool packs = spec->per_step && track->shape->steps >= LEAST_STEPS_TO_PACK;
    return packs ? pack(track->plan, matrix) : BRZ_OK;
}

brz_status brz_rnn_step_matrices(const brz_rnn_track *track, bool transposed, brz_rnn_matrix *first,
                                 brz_rnn_matrix *second) {
    const brz_rnn *rnn = track->rnn;
    const brz_rnn_shape *shape = track->shape;
    brz_rnn_matrix_spec spec = {.weights = rnn->values.state_weights,
                                .scales = rnn->scales.state_weights,
                                .depth = shape->states,
                                .gates = shape->cell == BRZ_RNN_GRU ? 2 : shape->gates,
                                .width = shape->hidden,
                                .transposed = transposed,
                                .per_step = true};
    if (!transposed) spec.bias = rnn->values.state_bias;
    BRZ_TRY(brz_rnn_matrix_of(track, &spec, first));
    if (shape->projects)
        spec = (brz_rnn_matrix_spec){.weights = rnn->values.projection,
                                     .scales = rnn->scales.projection,
                                     .depth = shape->hidden,
                                     .width = shape->outputs,
                                     .transposed = transposed,
                                     .per_step = true};
    else if (shape->cell == BRZ_RNN_GRU)
        spec.first_gate = 2;
    else
        return BRZ_OK;
    spec.gates = 1;
    return brz_rnn_matrix_of(track, &spec, second);
}

void brz_rnn_product(const brz_rnn_track *track, int64_t steps, brz_view from,
                     const brz_rnn_matrix *matrix, brz_view to, brz_contraction *product) {
    const brz_space space = brz_rnn_space(steps, track->shape->batch, matrix->columns);
    *product = (brz_contraction){.k = matrix->depth,
                                 .a = brz_rnn_arrange(from, 0, 1, BRZ_AXIS_K),
                                 .b = brz_rnn_arrange(matrix->weights, BRZ_AXIS_K, BRZ_NO_AXIS, 2),
                                 .math = track->rnn->math};
    brz_chain_init(&product->chain, &space, &to);
    brz_rnn_append(&product->chain, BRZ_SUB, matrix->offsets);
    brz_rnn_append(&product->chain, BRZ_MUL, matrix->scales);
    brz_rnn_append(&product->chain, BRZ_ADD, matrix->bias);
}

brz_status brz_rnn_multiply(const brz_rnn_track *track, int64_t steps, brz_view from,
                            const brz_rnn_matrix *matrix, brz_view to) {
    brz_contraction product;
    brz_rnn_product(track, steps, from, matrix, to, &product);
    return brz_rnn_contract(track->plan, &product);
}
