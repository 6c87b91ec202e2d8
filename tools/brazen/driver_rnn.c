#include <stdio.h>
#include <string.h>

#include "cpu/reference/elements.h"
#include "keyed.h"
#include "rnn_data.h"
#include "rnn_options.h"

typedef struct network {
    const rnn_settings *settings;
    brz_rnn_shape shape;
    rnn_specs specs;
} network;

static tensor_spec *specs_of(rnn_specs *specs, brz_slot slot) {
    int m = 0;
    while (brz_rnn_members[m].slot != slot) m++;
    return specs->at[m];
}

static bool has(network *n, brz_slot slot) { return specs_of(&n->specs, slot)->dtype; }

static dim_list dims_of(network *n, const brz_rnn_member *m) {
    dim_list dims = {.rank = (int)strlen(m->dims)};
    for (int d = 0; d < dims.rank; d++)
        dims.at[d] = brz_rnn_dim(&n->shape, has(n, BRZ_RNN_STATE_BIAS), m->dims[d]);
    return dims;
}

static brz_status parse_shape(const rnn_settings *s, const char *text, brz_rnn_shape *shape) {
    static const int gates[] = {1, 4, 3, 3};
    *shape = (brz_rnn_shape){.cell = s->algorithm - (s->algorithm >= RNN_VANILLA_AUGRU ? 2 : 0),
                             .direction = s->direction,
                             .layers = 1,
                             .directions = s->direction >= BRZ_RNN_BOTH_CONCAT ? 2 : 1,
                             .steps = 1,
                             .batch = 2,
                             .inputs = INT64_MAX,
                             .hidden = INT64_MAX,
                             .outputs = INT64_MAX,
                             .states = -1};
    const keyed_extra keys[] = {{"l", &shape->layers, NULL},    {"t", &shape->steps, NULL},
                                {"mb", &shape->batch, NULL},    {"sic", &shape->states, NULL},
                                {"slc", &shape->inputs, NULL},  {"dhc", &shape->hidden, NULL},
                                {"dic", &shape->outputs, NULL}, {0}};
    BRZ_TRY(parse_keys(text, keys));
    if (shape->inputs == INT64_MAX) shape->inputs = shape->states;
    if (shape->hidden == INT64_MAX) shape->hidden = shape->states;
    if (shape->outputs == INT64_MAX) shape->outputs = shape->hidden;
    if (shape->outputs > INT64_MAX / 2) return expected("a smaller dic", text);
    if (s->layers) shape->layers = s->layers;
    if (s->steps) shape->steps = s->steps;
    if (s->batch) shape->batch = s->batch;
    shape->gates = gates[shape->cell];
    return BRZ_OK;
}

// The type that benchdnn gives a member; 0 if it is absent.
static brz_dtype usual_type(const network *n, brz_slot slot) {
    const rnn_settings *s = n->settings;
    switch (slot) {
    case BRZ_SRC: return s->types.src;
    case BRZ_DST: return s->types.dst;
    case BRZ_RNN_SRC_STATE: return s->types.src_state;
    case BRZ_RNN_DST_STATE: return s->types.dst_state;
    case BRZ_BIAS: return s->types.bias;
    case BRZ_RNN_STATE_BIAS: return s->flags & RNN_STATE_BIAS ? s->types.bias : 0;
    case BRZ_RNN_SRC_CELL:
    case BRZ_RNN_DST_CELL: return n->shape.cell == BRZ_RNN_LSTM ? s->types.bias : 0;
    case BRZ_RNN_PEEPHOLE: return s->peephole ? BRZ_F32 : 0;
    case BRZ_RNN_PROJECTION: return s->projection ? s->types.weights : 0;
    case BRZ_RNN_ATTENTION:
        if (s->algorithm < RNN_VANILLA_AUGRU) return 0;
        return ref_is_integer(s->types.src) ? BRZ_F32 : s->types.src;
    default: return s->types.weights;
    }
}

// Adds 1 to a sequence's largest stride, or to the stride of a state's rows.
static void open_gaps(const dim_list *dims, tensor_spec *spec) {
    brz_tensor dense;
    if (layout_tensor(spec, dims, &dense) || dense.layout != BRZ_STRIDED) return;
    int64_t *strides = memcpy(spec->strides.at, dense.strides, sizeof dense.strides);
    spec->strides.rank = dims->rank;
    if (dims->rank == 3) {
        strides[spec->tag.order[0] == 'b' ? 1 : spec->tag.order[0] == 'c' ? 2 : 0]++;
        return;
    }
    strides[2]++;
    for (int d = 1; d >= 0; d--) strides[d] = strides[d + 1] * dims->at[d + 1];
}

// The library chooses it if it chooses the other weights'.
static layout_tag tag_of_projection(const rnn_settings *s) {
    return s->weights.layout == BRZ_ANY ? s->weights : ROW_MAJOR;
}

static void choose_usual_specs(network *n) {
    const rnn_settings *s = n->settings;
    for (int i = 0; i < BRZ_RNN_MEMBERS; i++)
        n->specs.at[i]->dtype = usual_type(n, brz_rnn_members[i].slot);
    for (int i = 0; i < BRZ_RNN_MEMBERS; i++) {
        const brz_rnn_member *m = &brz_rnn_members[i];
        const dim_list dims = dims_of(n, m);
        tensor_spec *value = &n->specs.at[i][0], *diff = &n->specs.at[i][1];
        value->tag = m->slot == BRZ_SRC          ? s->src
                     : m->slot == BRZ_DST        ? s->dst
                     : m->role != BRZ_RNN_MATRIX ? ROW_MAJOR
                     : dims.rank == 5            ? s->weights
                                                 : tag_of_projection(s);
        if (!s->is_dense && (m->role == BRZ_RNN_INPUT || m->role == BRZ_RNN_OUTPUT))
            open_gaps(&dims, value);
        if (s->pass != RNN_BACKWARD || !value->dtype) continue;
        *diff = *value;
        diff->dtype = BRZ_F32;
        if (m->role == BRZ_RNN_OUTPUT) value->dtype = 0;
    }
}

static const char *broken_rule(network *n) {
    const brz_rnn_shape *shape = &n->shape;
    const rnn_settings *s = n->settings;
    const bool projects = has(n, BRZ_RNN_PROJECTION);
    if (shape->cell != BRZ_RNN_LSTM && (projects || has(n, BRZ_RNN_PEEPHOLE)))
        return "only an LSTM has a peephole or a projection";
    if (shape->hidden != shape->outputs && !projects) return "dic is dhc, without a projection";
    if (!shape->layers || (shape->layers > 1 && shape->inputs != shape->outputs))
        return "there is one layer, or several with slc equal to dic";
    if (shape->states != shape->outputs && (shape->steps != 1 || brz_rnn_is_gru(shape->cell)))
        return "sic is dic, but for one step of a vanilla or LSTM cell";
    if (has(n, BRZ_RNN_ATTENTION) && shape->layers * shape->directions > 1)
        return "an AUGRU has one layer and one direction";
    if (shape->cell == BRZ_RNN_VANILLA && !s->activation) return "a vanilla cell has an activation";
    if (s->flags & RNN_RESET_FIRST && !brz_rnn_is_gru(shape->cell))
        return "only a GRU has a reset gate";
    if (ref_is_integer(specs_of(&n->specs, BRZ_SRC)->dtype) && s->pass != RNN_INFERENCE)
        return "int8 is for inference";
    if (s->attributes.post_ops.count && s->pass == RNN_BACKWARD)
        return "a backward pass takes no post-ops";
    return NULL;
}

// Scales that bring int8 data to about -1 to 1, and weights to the floats' sizes.
static void add_factors(problem *p, const network *n, const brz_rnn_member *m, operand *owner) {
    const tensor_spec spec = {.dtype = BRZ_F32, .tag = ROW_MAJOR};
    const bool is_matrix = m->role == BRZ_RNN_MATRIX;
    dim_list dims = {.rank = (int)owner->actual.rank};
    for (int d = 0; d < dims.rank; d++)
        dims.at[d] = is_matrix && d > 2 && n->settings->per_column ? owner->actual.dims[d] : 1;
    const double most = (m->slot == BRZ_RNN_STATE_WEIGHTS ? 0.5 : 1) / 127;
    char name[sizeof owner->name];
    snprintf(name, sizeof name, "%s's scales", m->name);
    owner->declared.scales = problem_add_range(p, BRZ_SCALES(m->slot), name, &spec, &dims,
                                               most * (is_matrix ? 0.5 : 0.9), most);
    if (is_matrix) return;
    const double middle = owner->actual.dtype == BRZ_U8 ? 128 : 0;
    snprintf(name, sizeof name, "%s's zero points", m->name);
    owner->declared.zero_points =
        problem_add_range(p, BRZ_ZERO_POINTS(m->slot), name, &spec, &dims, middle - 8, middle + 8);
}

static void add_tensor(problem *p, network *n, int member, bool is_diff, brz_rnn_desc *desc) {
    const brz_rnn_member *m = &brz_rnn_members[member];
    const tensor_spec *spec = &n->specs.at[member][is_diff];
    if (!spec->dtype) return;
    const dim_list dims = dims_of(n, m);
    const bool is_int8 = ref_is_integer(spec->dtype),
               is_read = is_diff == (m->role == BRZ_RNN_OUTPUT);
    const bool is_added_to = is_diff && m->role >= BRZ_RNN_MATRIX && desc->accumulate;
    operand *o = &p->operands[p->operand_count];
    if (is_read || is_added_to) {
        o->high = is_int8 ? ref_highest(spec->dtype) : m->slot == BRZ_RNN_PEEPHOLE ? 0.5 : 1;
        o->low = is_int8 ? ref_lowest(spec->dtype) : m->slot == BRZ_RNN_ATTENTION ? 0 : -o->high;
    }
    const role use = is_read ? ROLE_RANGE : p->operand_count ? ROLE_SIDE_OUTPUT : ROLE_OUTPUT;
    *(const brz_tensor **)((char *)desc + (is_diff ? m->diff_offset : m->offset)) =
        problem_add(p, is_diff ? BRZ_DIFF(m->slot) : m->slot, use, is_diff ? m->diff_name : m->name,
                    spec, &dims, 0);
    if (is_int8 && !is_diff) add_factors(p, n, m, o);
}

// The library gives it its size.
static void add_workspace(problem *p, bool is_read) {
    const tensor_spec spec = {.dtype = BRZ_F32, .tag = {.layout = BRZ_ANY}};
    problem_add(p, BRZ_WORKSPACE, is_read ? ROLE_RANGE : ROLE_SIDE_OUTPUT, "workspace", &spec,
                &(dim_list){1, {1}}, 0);
    if (is_read) p->broken_rule = "only a forward pass can fill the workspace";
}

static brz_status describe(const void *given, const char *text, problem *p) {
    const rnn_settings *s = given;
    network n = {.settings = s, .specs = s->tensors};
    BRZ_TRY(parse_shape(s, text, &n.shape));
    if (!n.specs.is_given) choose_usual_specs(&n);
    const bool backward = s->pass == RNN_BACKWARD, is_vanilla = n.shape.cell == BRZ_RNN_VANILLA;
    const tensor_spec *src = specs_of(&n.specs, BRZ_SRC), *dst = specs_of(&n.specs, BRZ_DST);
    if (!src->dtype || !dst[backward].dtype || !src[backward].dtype || !has(&n, BRZ_WEIGHTS) ||
        !has(&n, BRZ_RNN_STATE_WEIGHTS))
        return brz_fail(BRZ_INVALID,
                        "expected --tensors to have src, weights, state_weights and %s",
                        backward ? "diff_dst and diff_src" : "dst");
    const char *rule = broken_rule(&n);
    if (rule) problem_judge(p, VERDICT_SKIPPED, "%s", rule);
    if (!s->is_dense && (s->src.layout == BRZ_ANY || s->dst.layout == BRZ_ANY))
        p->broken_rule = "strides that are not trivial need tags";

    brz_rnn_desc *desc =
        BRZ_RNN(.cell = n.shape.cell, .direction = n.shape.direction, .math = s->attributes.math,
                .activation = is_vanilla ? s->activation : 0, .alpha = s->alpha,
                .reset_first = (s->flags & RNN_RESET_FIRST) != 0,
                .has_workspace =
                    backward ? (s->flags & RNN_READS_WORKSPACE) != 0 : s->pass == RNN_TRAINING,
                .accumulate = backward && !(s->flags & RNN_OVERWRITES));
    const int main_output = backward; // the members start with dst and src
    add_tensor(p, &n, main_output, backward, desc);
    for (int is_diff = 0; is_diff < 2; is_diff++)
        for (int m = 0; m < BRZ_RNN_MEMBERS; m++)
            if (m != main_output || is_diff != backward) add_tensor(p, &n, m, is_diff, desc);
    if (desc->has_workspace) add_workspace(p, backward);
    if (s->attributes.scales.count || s->attributes.zero_points.count)
        problem_judge(p, VERDICT_SKIPPED, "--cfg and --scaling give an RNN its scales");
    else
        desc->post_ops = problem_add_attributes(p, &s->attributes);
    p->shape_data = shape_rnn_weights;
    problem_set_desc(p, desc);
    return BRZ_OK;
}

const driver rnn_driver = {"rnn", rnn_options, sizeof(rnn_settings), describe};
