#include "gpu/nvidia/sm90/attention_pipeline.h"

#include "gpu/generic/attention_parts.h"
#include "gpu/nvidia/sm90/attention_schedule.h"
#include "gpu/nvidia/sm90/operands.h"
#include "jit/access.h"
#include "plan/reshape.h"

extern const brz_source brz_source_sm90_ptx_cuh, brz_source_sm90_wgmma_cuh,
    brz_source_attention_softmax_cl, brz_source_attention_tokens_cl,
    brz_source_sm90_attention_pipeline_cuh, brz_source_sm90_attention_consume_cuh,
    brz_source_sm90_attention_mask_cuh, brz_source_sm90_attention_stream_cuh,
    brz_source_sm90_attention_widen_cuh, brz_source_sm90_attention_produce_cuh,
    brz_source_dropout_cl;

enum { MOST_SLOTS = 12 };

bool brz_sm90_has_plain_rows(const brz_attention *p, brz_attention_tensor tensor) {
    const brz_space space = brz_attention_space(p, tensor);
    const brz_view *view = &p->views[tensor];
    bool is_plain =
        !view->block_count && view->alignment == 16 && view->strides[BRZ_AT_COLUMN] == 1;
    for (int axis = 0; axis < BRZ_AT_COLUMN; axis++)
        is_plain &= brz_sm90_is_map_stride(space.dims[axis], view->strides[axis],
                                           brz_dtype_bytes(view->dtype));
    return is_plain;
}

static brz_status make_rows_plain(brz_plan *plan, brz_attention *p, brz_attention_tensor tensor) {
    if (!brz_attention_has(p, tensor) || brz_sm90_has_plain_rows(p, tensor)) return BRZ_OK;
    const brz_space space = brz_attention_space(p, tensor);
    brz_space padded = space;
    padded.dims[BRZ_AT_COLUMN] = brz_round_up(space.dims[BRZ_AT_COLUMN], 16);
    const brz_view given = p->views[tensor];
    p->views[tensor] = brz_plan_dense(plan, given.dtype, &padded, (int[]){0, 1, 2, 3});
    return brz_plan_copy(plan, &space, &given, &p->views[tensor]);
}

brz_status brz_sm90_make_rows_plain(brz_plan *plan, brz_attention *p) {
    for (int t = BRZ_ATT_QUERY; t <= BRZ_ATT_VALUE; t++) BRZ_TRY(make_rows_plain(plan, p, t));
    if (!brz_attention_is_backward(p)) return BRZ_OK;
    BRZ_TRY(make_rows_plain(plan, p, BRZ_ATT_DST));
    return make_rows_plain(plan, p, BRZ_ATT_DIFF_DST);
}

static void pass_map(brz_recipe *recipe, const char *name, const brz_attention *p,
                     brz_attention_tensor tensor, int box_rows) {
    static const int AXES[] = {BRZ_AT_COLUMN, BRZ_AT_TOKEN, BRZ_AT_HEAD, BRZ_AT_SEQUENCE};
    const brz_space space = brz_attention_space(p, tensor);
    const brz_view *view = &p->views[tensor];
    brz_tile_map map = {
        .dtype = view->dtype,
        .rank = 4,
        .box = {128 / (uint32_t)brz_dtype_bytes(view->dtype), (uint32_t)box_rows, 1, 1}};
    for (int i = 0; i < map.rank; i++)
        brz_sm90_set_map_axis(&map, i, space.dims[AXES[i]], view->strides[AXES[i]]);
    brz_pass_tile_map(recipe, name, view->place, &map);
}

// For QUOTIENT. The factor has 32 bits, so it travels as the negative int that has the same.
static void pass_divisor(brz_recipe *recipe, const char *factor_name, const char *shift_name,
                         int divisor) {
    int shift = 0;
    while (1 << shift < divisor) shift++;
    brz_pass_size(recipe, factor_name,
                  brz_ceil_div(INT64_C(1) << (31 + shift), divisor) - (INT64_C(1) << 32));
    brz_pass_size(recipe, shift_name, shift);
}

// Each thread's, once the producers have handed theirs over.
typedef struct registers {
    int producer, consumer;
} registers;

static registers registers_of(const brz_attention *p, const brz_config *config) {
    if (brz_sm90_widens(p))
        return config->tile_m > 64 ? (registers){48, 208} : (registers){64, 232};
    return config->tile_m > 128 ? (registers){32, 160} : (registers){40, 232};
}

// Returns the bytes of shared memory.
static int define_tile(const brz_hw *hw, const brz_attention *p, const brz_config *config,
                       bool owns_keys, brz_recipe *recipe) {
    enum { BARRIER_BYTES = 1024 };
    const bool backward = brz_attention_is_backward(p);
    const int key_slabs = (int)brz_ceil_div(p->size, 64),
              value_slabs = (int)brz_ceil_div(p->value_size, 64);
    // Backward, rows own diff_dst and dst as well, and keys their values.
    const int owned_slabs = key_slabs + (backward ? 2 - owns_keys : 0) * value_slabs;
    const int slot_slabs =
        backward ? key_slabs + value_slabs : (int)brz_greater(key_slabs, value_slabs);
    // A second buffer hides the next tile's copy, if it leaves room for the ring.
    const int owned_stages = owned_slabs <= (backward ? 4 : 2) ? 2 : 1;
    const int ring_at = BARRIER_BYTES + owned_stages * owned_slabs * config->tile_m * 128;
    const int slot_bytes = slot_slabs * config->tile_n * 128,
              statistics_bytes = owns_keys * config->tile_n * 8;
    const int slots =
        (int)brz_lesser((hw->shared_bytes - ring_at) / (slot_bytes + statistics_bytes), MOST_SLOTS);
    brz_define(recipe, "RUN", BRZ_SM90_ATTENTION_RUN);
    brz_define(recipe, "PRODUCER_REGISTERS", registers_of(p, config).producer);
    brz_define(recipe, "CONSUMER_REGISTERS", registers_of(p, config).consumer);
    brz_define(recipe, "OWNED_SLABS", owned_slabs);
    brz_define(recipe, "A_TYPE", p->views[BRZ_ATT_QUERY].dtype);
    brz_define(recipe, "B_TYPE", p->views[BRZ_ATT_QUERY].dtype);
    brz_define(recipe, "SIZE", brz_round_up(p->size, 32));
    brz_define(recipe, "VALUE_SIZE", 64 * value_slabs);
    brz_define(recipe, "BACKWARD", backward);
    brz_define(recipe, "OWNS_KEYS", owns_keys);
    brz_define(recipe, "PAGED", brz_attention_has(p, BRZ_ATT_PAGE_TABLE));
    brz_define(recipe, "CONSUMERS", config->tile_m / 64);
    brz_define(recipe, "TILE_N", config->tile_n);
    brz_define(recipe, "OWNED_STAGES", owned_stages);
    brz_define(recipe, "RING_AT", ring_at);
    brz_define(recipe, "SLOT_BYTES", slot_bytes);
    brz_define(recipe, "SLOTS", slots);
    return ring_at + slots * (slot_bytes + statistics_bytes);
}

static void define_cache(brz_recipe *recipe, const brz_attention *p) {
    brz_define(recipe, "WIDENS", brz_sm90_widens(p));
    brz_define(recipe, "KEY_TYPE", p->views[BRZ_ATT_KEY].dtype);
    brz_define(recipe, "VALUE_TYPE", p->views[BRZ_ATT_VALUE].dtype);
    brz_define(recipe, "HAS_KEY_SCALES", p->scales[BRZ_ATT_KEY].dtype != 0);
    brz_define(recipe, "HAS_VALUE_SCALES", p->scales[BRZ_ATT_VALUE].dtype != 0);
}

// A lane reads two neighbouring keys' elements at once, if they fit in a register.
static void define_mask(brz_recipe *recipe, const brz_attention *p, bool owns_keys) {
    const brz_view *mask = &p->views[BRZ_ATT_MASK];
    const bool has_pairs = mask->dtype && mask->dtype != BRZ_F32 && !owns_keys && p->keys % 2 == 0;
    brz_define(recipe, "MASK_TYPE", mask->dtype ? mask->dtype : BRZ_F32);
    brz_define(recipe, "MASK_WIDTH", has_pairs ? brz_view_run_width(mask, BRZ_AT_COLUMN, 2) : 1);
}

void brz_sm90_add_file(brz_recipe *recipe, const brz_source *file) {
    const brz_source **free_place = recipe->files;
    while (*free_place) free_place++;
    *free_place = file;
}

void brz_sm90_attention_recipe(const brz_hw *hw, const brz_attention *p, const brz_config *config,
                               const brz_view *counters, bool owns_keys, brz_recipe *recipe) {
    *recipe = (brz_recipe){
        .files = {&brz_source_sm90_ptx_cuh, &brz_source_sm90_wgmma_cuh,
                  &brz_source_attention_softmax_cl, &brz_source_attention_tokens_cl,
                  &brz_source_sm90_attention_pipeline_cuh, &brz_source_sm90_attention_consume_cuh,
                  &brz_source_sm90_attention_stream_cuh},
        .tuned = true};
    if (brz_sm90_widens(p)) brz_sm90_add_file(recipe, &brz_source_sm90_attention_widen_cuh);
    brz_sm90_add_file(recipe, &brz_source_sm90_attention_produce_cuh);
    if (brz_attention_has(p, BRZ_ATT_DROPOUT)) brz_sm90_add_file(recipe, &brz_source_dropout_cl);
    brz_sm90_add_file(recipe, &brz_source_sm90_attention_mask_cuh);
    define_cache(recipe, p);
    define_mask(recipe, p, owns_keys);
    brz_emit_space(recipe, &p->chain.space);
    brz_attention_emit_inputs(recipe, p);
    pass_divisor(recipe, "group_factor", "group_shift", p->group);
    pass_divisor(recipe, "page_size_factor", "page_size_shift", p->page_size);
    // A box lies within one page: the largest power of two that divides both.
    const int sizes =
        config->tile_n | (brz_attention_has(p, BRZ_ATT_PAGE_TABLE) ? p->page_size : 0);
    const int box_rows = sizes & -sizes;
    brz_pass_size(recipe, "box_rows", box_rows);
    pass_map(recipe, "first_map", p, owns_keys ? BRZ_ATT_QUERY : BRZ_ATT_KEY, box_rows);
    pass_map(recipe, "second_map", p, owns_keys ? BRZ_ATT_DIFF_DST : BRZ_ATT_VALUE, box_rows);
    const int shared_bytes = define_tile(hw, p, config, owns_keys, recipe);
    recipe->launch = (brz_launch){
        .groups = brz_sm90_schedule_attention(hw, p, config, counters, owns_keys, recipe),
        .group_size = 2 * config->tile_m + 128 + 128 * brz_sm90_widens(p),
        .shared_bytes = shared_bytes,
        .starts_early = !hw->reserves_units};
}
