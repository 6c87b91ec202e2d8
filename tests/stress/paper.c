// Runs plans on paper devices, holding their launches to the rules of the hardware.
#include <string.h>

#include "paper_device.h"
#include "runtime/runtimes.h"
#include "specimen.h"

enum { SPACING = 48 }; // the bits between made-up addresses

brz_status stress_open(const char *name, brz_device **opened) {
    return brz_runtime_named(name, strcspn(name, ":")) ? brz_device_open(name, opened)
                                                       : paper_device_open(name, opened);
}

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) return wrong("a launch breaks the rule %s", #condition);                 \
    } while (0)

// As CUDA's manual gives them for cuTensorMapEncodeIm2col.
static brz_status check_gathering(const brz_tile_map *map) {
    REQUIRE(map->rank >= 3 && map->box[1] >= 1 && map->box[1] <= 1024);
    const int reach = map->rank == 3 ? 32768 : map->rank == 4 ? 128 : 16;
    for (int i = 0; i < map->rank - 2; i++) {
        REQUIRE(map->lower[i] >= -reach && map->lower[i] < reach);
        REQUIRE(map->upper[i] >= -reach && map->upper[i] < reach);
        REQUIRE((int64_t)map->dims[i + 1] + map->upper[i] > map->lower[i]);
    }
    for (int i = 0; i < map->rank; i++) REQUIRE(map->steps[i] >= 1 && map->steps[i] <= 8);
    return BRZ_OK;
}

// And for cuTensorMapEncodeTiled.
static brz_status check_map(const brz_tile_map *map, brz_ref base) {
    const uint32_t box_bytes = map->box[0] * (uint32_t)brz_dtype_bytes(map->dtype);
    REQUIRE(base.at % 16 == 0 && map->rank >= 1 && map->rank <= BRZ_TILE_MAP_RANK);
    REQUIRE(box_bytes && box_bytes % 16 == 0 && box_bytes <= 128);
    for (int i = 0; i < map->rank; i++) {
        REQUIRE(map->dims[i] >= 1 && map->dims[i] <= (uint64_t)1 << 32);
        REQUIRE(!i || (map->stride_bytes[i] % 16 == 0 && map->stride_bytes[i] < (uint64_t)1 << 40));
        REQUIRE(map->gathers || (map->box[i] >= 1 && map->box[i] <= 256));
    }
    return map->gathers ? check_gathering(map) : BRZ_OK;
}

static brz_status paper_launch(brz_stream *stream, void *function, const brz_launch *launch) {
    (void)function;
    const brz_hw *hw = &stream->device->hw;
    REQUIRE(launch->groups >= 0 && launch->groups <= INT32_MAX);
    REQUIRE(launch->group_size >= 1 && launch->group_size <= hw->max_group_size);
    REQUIRE(launch->shared_bytes >= 0 && launch->shared_bytes <= hw->shared_bytes);
    REQUIRE(launch->cluster_size <= 8 &&
            launch->groups % brz_greater(launch->cluster_size, 1) == 0);
    for (int i = 0; i < launch->map_count && launch->groups; i++)
        BRZ_TRY(check_map(&launch->maps[i], launch->pointers[launch->pointer_count + i]));
    return BRZ_OK;
}

static brz_status paper_borrow(brz_stream *stream, size_t bytes, brz_ref *scratch) {
    (void)stream, (void)bytes;
    *scratch = (brz_ref){.at = (uint64_t)(MAX_OPERANDS + 1) << SPACING};
    return BRZ_OK;
}

static void paper_give_back(brz_stream *stream, brz_ref scratch) { (void)stream, (void)scratch; }

static brz_status run_on_paper(subject *s, const brz_primitive *primitive) {
    static const int64_t host_scalar = 0;
    const problem *p = s->problem;
    void *pointers[MAX_OPERANDS];
    for (int i = 0; i < p->operand_count; i++) {
        const int64_t shift =
            session_misalign(s->session, s->test) * brz_dtype_bytes(p->operands[i].actual.dtype);
        const brz_ref made_up = {.at = ((uint64_t)(i + 1) << SPACING) + (uint64_t)shift};
        pointers[i] = on_host(&p->operands[i]) ? (void *)&host_scalar : brz_ref_address(made_up);
    }
    brz_arg items[MAX_ARGS];
    const brz_status status =
        brz_run(primitive, &(brz_stream){.device = &s->device}, problem_args(p, pointers, items));
    return status ? wrong("%s; ran %s", brz_last_error(), brz_primitive_impl(primitive)) : BRZ_OK;
}

// Some implementation takes every valid problem, and the hardware would take its launches.
brz_status stress_plans(subject *s) {
    static const brz_backend launcher = {.name = "paper",
                                         .compile = paper_compile,
                                         .borrow = paper_borrow,
                                         .give_back = paper_give_back,
                                         .launch = paper_launch};
    if (can_run(&s->device)) return wrong("%s is not a recorded GPU", s->device.id);
    s->device.backend = &launcher;
    brz_primitive *primitive;
    brz_status status = subject_create(s, &primitive);
    if (!status) status = run_on_paper(s, primitive);
    brz_primitive_destroy(primitive);
    return status;
}
