// Runs a primitive on whatever arguments its descriptor names, and transcribes the outputs.
#include <math.h>

#include "problem.h"

// clang-format off
static const int usual_ids[] = {
    DNNL_ARG_SRC, DNNL_ARG_SRC_1, DNNL_ARG_SRC_2, DNNL_ARG_SRC_3, DNNL_ARG_WEIGHTS,
    DNNL_ARG_WEIGHTS_1, DNNL_ARG_WEIGHTS_2, DNNL_ARG_WEIGHTS_3, DNNL_ARG_BIAS, DNNL_ARG_SCALE,
    DNNL_ARG_SHIFT, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE, DNNL_ARG_DST, DNNL_ARG_DST_1, DNNL_ARG_DST_2,
    DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_SRC_1, DNNL_ARG_DIFF_SRC_2, DNNL_ARG_DIFF_SRC_3,
    DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_WEIGHTS_1, DNNL_ARG_DIFF_WEIGHTS_2,
    DNNL_ARG_DIFF_WEIGHTS_3, DNNL_ARG_DIFF_BIAS, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT,
    DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_DST_1, DNNL_ARG_DIFF_DST_2, DNNL_ARG_WORKSPACE,
    DNNL_ARG_SCRATCHPAD};
// clang-format on

static bool is_opaque(int id) { return id == DNNL_ARG_WORKSPACE || id == DNNL_ARG_SCRATCHPAD; }
static bool is_weights(int id) { return id >= DNNL_ARG_WEIGHTS && id <= DNNL_ARG_WEIGHTS_3; }
static bool is_integer(type t) {
    return t == dnnl_s32 || t == dnnl_s8 || t == dnnl_u8 || t == dnnl_s4 || t == dnnl_u4;
}

static bool is_output(int id, dnnl_prop_kind_t pass) {
    if (pass == dnnl_backward_data && id >= DNNL_ARG_DIFF_SCALE) return false; // listed in vain
    if (pass >= dnnl_backward)
        return id >= DNNL_ARG_DIFF_SRC && id <= DNNL_ARG_DIFF_SHIFT &&
               (id < DNNL_ARG_DIFF_DST || id > DNNL_ARG_DIFF_DST_2);
    return (id >= DNNL_ARG_DST && id <= DNNL_ARG_DST_2) || id == DNNL_ARG_MEAN ||
           id == DNNL_ARG_VARIANCE || id == DNNL_ARG_ATTR_DROPOUT_MASK ||
           id == (DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST);
}

// Every type holds these exactly. Weights are even, since oneDNN halves them on CPUs without VNNI.
static float value_for(const provision *given, type t, size_t index) {
    const int draw = (int)(mix(mix(p.seed) + ((uint64_t)given->id << 32) + index) % 5040);
    if (given->filling == QUARTER) return 0.25f;
    if (given->filling == POWERS_OF_TWO) return ldexpf(1, draw % 3 - 1);
    if (given->filling == SMALL_COUNTS) return draw % 4;
    const bool is_positive = given->filling == POSITIVE || t == dnnl_u8 || t == dnnl_u4;
    const int number = is_positive ? 1 + draw % 7 : draw % 15 - 7;
    if (is_integer(t)) return is_weights(given->id) ? number / 2 * 2 : number;
    return (float)number / (is_weights(given->id) ? 8 : 4);
}

static desc desc_of(const_dnnl_memory_t memory) {
    desc d;
    MUST(dnnl_memory_get_memory_desc(memory, &d));
    return d;
}

static bool is_host_scalar(desc d) {
    dnnl_format_kind_t kind;
    MUST(dnnl_memory_desc_query(d, dnnl_query_format_kind, &kind));
    return kind == dnnl_format_kind_host_scalar;
}

// Between row-major floats and the memory's own form, on the host.
static void convert(dnnl_memory_t memory, float *floats, bool to_floats,
                    const_dnnl_primitive_attr_t attr) {
    desc d = desc_of(memory);
    const shape s = shape_of(d);
    void *mapped;
    MUST(dnnl_memory_map_data(memory, &mapped));
    dnnl_memory_desc_t plain;
    dnnl_memory_t sides[2];
    MUST(dnnl_memory_desc_create_with_strides(&plain, s.ndims, s.dims, dnnl_f32, NULL));
    MUST(dnnl_memory_create(&sides[to_floats], plain, host.engine, floats));
    MUST(dnnl_memory_create(&sides[!to_floats], d, host.engine, mapped));
    dnnl_primitive_desc_t pd;
    dnnl_primitive_t reorder;
    MUST(dnnl_reorder_primitive_desc_create(&pd, desc_of(sides[0]), host.engine, desc_of(sides[1]),
                                            host.engine, attr));
    MUST(dnnl_primitive_create(&reorder, pd));
    MUST(dnnl_primitive_execute(
        reorder, host.stream, 2,
        (dnnl_exec_arg_t[]){{DNNL_ARG_FROM, sides[0]}, {DNNL_ARG_TO, sides[1]}}));
    MUST(dnnl_memory_unmap_data(memory, mapped));
    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(pd);
    dnnl_memory_destroy(sides[0]);
    dnnl_memory_destroy(sides[1]);
    dnnl_memory_desc_destroy(plain);
}

static void fill_sparse(dnnl_memory_t memory, const provision *given) {
    for (int handle = 0; handle < 3; handle++) {
        const size_t bytes = dnnl_memory_desc_get_size_v2(given->desc, handle);
        void *mapped;
        MUST(dnnl_memory_map_data_v2(memory, &mapped, handle));
        if (handle) memcpy(mapped, given->indices[handle - 1], bytes);
        for (size_t i = 0; i < bytes / sizeof(float) && !handle; i++)
            ((float *)mapped)[i] = value_for(given, dnnl_f32, i);
        MUST(dnnl_memory_unmap_data_v2(memory, mapped, handle));
    }
}

static dnnl_memory_t make_memory(const provision *given, dnnl_engine_t engine) {
    const type t = type_of(given->desc);
    dnnl_memory_t memory;
    if (is_host_scalar(given->desc)) {
        float real = value_for(given, t, 0);
        int32_t whole = (int32_t)real;
        MUST(dnnl_memory_create_host_scalar(&memory, given->desc,
                                            is_integer(t) ? (void *)&whole : &real));
        return memory;
    }
    MUST(dnnl_memory_create_v2(
        &memory, given->desc, engine, given->indices[0] ? 3 : 1,
        (void *[]){DNNL_MEMORY_ALLOCATE, DNNL_MEMORY_ALLOCATE, DNNL_MEMORY_ALLOCATE}));
    if (given->indices[0]) fill_sparse(memory, given);
    if (given->indices[0] || is_opaque(given->id)) return memory;
    const size_t count = elements_of(shape_of(given->desc));
    float *floats = malloc((count + 1) * sizeof *floats);
    const_dnnl_primitive_attr_t attr =
        is_weights(given->id) && t == dnnl_s8 ? p.weights_attr : NULL;
    for (size_t i = 0; i < count; i++) floats[i] = value_for(given, attr ? dnnl_f32 : t, i);
    convert(memory, floats, false, attr);
    free(floats);
    return memory;
}

static void transcribe(int id, dnnl_memory_t memory) {
    const type t = type_of(desc_of(memory));
    const size_t count = elements_of(shape_of(desc_of(memory)));
    if (!count || is_host_scalar(desc_of(memory))) return;
    float *floats = malloc((count + 1) * sizeof *floats);
    convert(memory, floats, true, NULL);
    char name[32];
    snprintf(name, sizeof name, "argument %d", id);
    const double error = p.is_coarse ? 0x1p-6 : p.error;
    if (is_integer(t))
        values(name, floats, count, 0, 0, !p.is_exact);
    else
        values(name, floats, count, error, error, error / 4);
    free(floats);
}

// A backward pass reads what the forward pass wrote.
static dnnl_memory_t left_by_forward(int id, desc d) {
    for (int i = 0; i < p.memory_count && (is_output(id, dnnl_forward) || id == DNNL_ARG_WORKSPACE);
         i++)
        if (p.memories[i].arg == id && dnnl_memory_desc_equal(d, desc_of(p.memories[i].memory)))
            return p.memories[i].memory;
    return NULL;
}

static dnnl_engine_t engine_for(int id) {
    dnnl_engine_t engine;
    MUST(dnnl_primitive_desc_query(p.pd, dnnl_query_engine, 0, &engine));
    if (id == DNNL_ARG_FROM)
        dnnl_primitive_desc_query(p.pd, dnnl_query_reorder_src_engine, 0, &engine);
    if (id == DNNL_ARG_TO)
        dnnl_primitive_desc_query(p.pd, dnnl_query_reorder_dst_engine, 0, &engine);
    return engine;
}

static int add_argument(provision given, dnnl_exec_arg_t *args, int count) {
    for (int i = 0; i < count; i++)
        if (args[i].arg == given.id) return count;
    desc d = dnnl_primitive_desc_query_md(p.pd, dnnl_query_exec_arg_md, given.id);
    if (!given.desc && !is_opaque(given.id)) {
        char name[32];
        snprintf(name, sizeof name, "%d:", given.id);
        describe_desc(name, d, false);
    }
    if (!given.desc) given.desc = d;
    if (!shape_of(given.desc).ndims) return count;
    args[count] = (dnnl_exec_arg_t){given.id, left_by_forward(given.id, given.desc)};
    if (!args[count].memory) {
        args[count].memory = make_memory(&given, engine_for(given.id));
        p.memories[p.memory_count++] = args[count];
    }
    return count + 1;
}

static void execute(void) {
    dnnl_exec_arg_t args[COUNT(usual_ids) + COUNT(p.provisions)];
    int count = 0;
    for (int i = 0; i < p.provision_count; i++) count = add_argument(p.provisions[i], args, count);
    for (int i = 0; i < COUNT(usual_ids); i++)
        count = add_argument((provision){usual_ids[i], .filling = usual_ids[i] == DNNL_ARG_VARIANCE
                                                                      ? POSITIVE
                                                                      : SIGNED},
                             args, count);

    dnnl_primitive_t primitive;
    MUST(dnnl_primitive_create(&primitive, p.pd));
    dnnl_stream_t stream = engine_for(0) == target.engine ? target.stream : host.stream;
    fact("without arguments: %s",
         dnnl_status2str(dnnl_primitive_execute(primitive, stream, 0, args)));
    fact("in another engine's stream: %s",
         dnnl_status2str(dnnl_primitive_execute(
             primitive, stream == host.stream ? target.stream : host.stream, count, args)));
    const bool logs = chance(50);
    MUST(dnnl_set_verbose(logs));
    fact("execution: %s", dnnl_status2str(dnnl_primitive_execute(primitive, stream, count, args)));
    MUST(dnnl_stream_wait(stream));
    MUST(dnnl_set_verbose(0));
    if (logs) describe_log();
    MUST(dnnl_primitive_destroy(primitive));
    dnnl_prop_kind_t pass = dnnl_forward;
    dnnl_primitive_desc_query(p.pd, dnnl_query_prop_kind, 0, &pass);
    for (int i = 0; i < count && !p.ignores_values; i++)
        if (is_output(args[i].arg, pass)) transcribe(args[i].arg, args[i].memory);
}

// Brazen may take a sound problem that oneDNN does not.
static bool both_created(dnnl_status_t ours) {
    const dnnl_status_t theirs = recorded(ours);
    if (ours == theirs) {
        tally.refused += ours != dnnl_success;
        return !ours;
    }
    if (!ours && theirs == dnnl_unimplemented)
        tally.beyond++;
    else if (!theirs && p.mistake && p.is_unchecked)
        tally.stricter++;
    else
        differs("creation: expected %s, but got %s", dnnl_status2str(theirs),
                dnnl_status2str(ours));
    transcript_skip();
    return false;
}

bool run(dnnl_status_t creation) {
    const bool runs = both_created(creation) && !p.mistake;
    if (runs) {
        // The last is oneDNN's plainest, which has the fewest faults and is the same on every CPU.
        dnnl_status_t status;
        while (!(status = dnnl_primitive_desc_next_impl(p.pd))) continue;
        fact("iteration: %s", dnnl_status2str(status));
        describe_pd(p.pd);
        execute();
        tally.ran++;
    }
    if (!creation && p.has_run) dnnl_primitive_desc_destroy(p.pd);
    if (!creation && !p.has_run) p.forward = p.pd;
    if (runs && !p.has_run) { // backward passes take no attributes but this
        dnnl_scratchpad_mode_t mode;
        MUST(dnnl_primitive_attr_get_scratchpad_mode(p.attr, &mode));
        MUST(dnnl_primitive_attr_destroy(p.attr));
        MUST(dnnl_primitive_attr_create(&p.attr));
        MUST(dnnl_primitive_attr_set_scratchpad_mode(p.attr, mode));
    }
    p.has_run = true;
    return runs;
}

desc queried(int id) { return dnnl_primitive_desc_query_md(p.forward, dnnl_query_exec_arg_md, id); }

void end_problem(void) {
    for (int i = 0; i < p.memory_count; i++) dnnl_memory_destroy(p.memories[i].memory);
    for (int i = 0; i < p.desc_count; i++) dnnl_memory_desc_destroy(p.descs[i]);
    dnnl_primitive_desc_destroy(p.forward);
    dnnl_primitive_attr_destroy(p.attr);
}
