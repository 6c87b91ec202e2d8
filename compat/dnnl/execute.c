// Execution: the caller's memory objects become Brazen's arguments.
#include "primitive.h"
#include "verbose.h"

// A concat has the most: each input with its scales, and dst with its own.
enum { MAX_SLOTS = 2 * BRZ_MAX_INPUTS + 32 };

typedef struct call {
    const primitive_desc *pd;
    int given_count;
    const dnnl_exec_arg_t *given;
    brz_tensor *shapes; // for run-time dims: one for each argument
    uint32_t count;
    brz_arg args[2 * MAX_SLOTS];
    brz_buffer buffers[2 * MAX_SLOTS];
} call;

dnnl_memory_t find_memory(int id, int count, const dnnl_exec_arg_t *args) {
    for (int i = 0; i < count; i++)
        if (args[i].arg == id && args[i].memory) return args[i].memory;
    return NULL;
}

static void pass(call *c, brz_slot slot, const_dnnl_memory_t memory, int handle, size_t offset) {
    char *data = memory->handles[handle];
    if (memory->buffers) {
        c->buffers[c->count] = (brz_buffer){data, offset};
        c->args[c->count] = (brz_arg){BRZ_IN_BUFFER(slot), &c->buffers[c->count]};
    } else {
        c->args[c->count] = (brz_arg){slot, data ? data + offset : NULL};
    }
    c->count++;
}

// One that is missing or too small does no harm, since the stream then lends its own.
static void pass_scratch(call *c, const argument *a, const_dnnl_memory_t memory) {
    if (!memory || memory->engine != c->pd->engine ||
        dnnl_memory_desc_get_size(&memory->desc) < (size_t)a->desc.dims[0])
        return;
    const uintptr_t address = memory->buffers ? 0 : (uintptr_t)memory->handles[0];
    pass(c, BRZ_SCRATCH, memory, 0, -address % SCRATCH_ALIGNMENT);
}

static dnnl_status_t pass_shape(call *c, const argument *a, const memory_desc *desc,
                                brz_tensor *shape) {
    if (a->owner) {
        const_dnnl_memory_t owner = find_memory(a->owner->role.id, c->given_count, c->given);
        REQUIRE(owner, "%s is missing from the arguments", a->owner->role.name);
        const memory_desc shaped = desc_shaped(&a->shape, &owner->desc);
        TRY(desc_to_tensor(&shaped, shape));
    } else {
        TRY(desc_to_tensor(desc, shape));
    }
    c->args[c->count++] = (brz_arg){BRZ_SHAPE(a->role.slot), shape};
    return dnnl_success;
}

static dnnl_status_t check_memory(const primitive_desc *pd, const argument *a,
                                  const_dnnl_memory_t memory) {
    REQUIRE(memory, "%s, argument %d, is missing", a->role.name, a->role.id);
    const dnnl_engine_kind_t place = memory->engine ? memory->engine->kind : dnnl_cpu;
    const dnnl_engine_kind_t wanted =
        a->desc.kind == dnnl_format_kind_host_scalar ? dnnl_cpu : pd->engine->kind;
    REQUIRE(place == wanted, "%s, argument %d, is on a %s, but is needed on a %s", a->role.name,
            a->role.id, dnnl_engine_kind2str(place), dnnl_engine_kind2str(wanted));
    return dnnl_success;
}

static dnnl_status_t collect(call *c) {
    for (int i = 0; i < c->pd->argument_count; i++) {
        const argument *a = c->pd->arguments[i];
        if (!tensor_of(a)) continue;
        const_dnnl_memory_t memory =
            a->constant ? a->constant : find_memory(a->role.id, c->given_count, c->given);
        if (a->role.slot == BRZ_SCRATCH) {
            pass_scratch(c, a, memory);
            continue;
        }
        TRY(check_memory(c->pd, a, memory));
        const memory_desc *desc = a->is_dynamic ? &memory->desc : &a->desc;
        pass(c, a->role.slot, memory, a->handle,
             desc->offset ? (size_t)desc->offset * type_bits(desc->type) / 8 : 0);
        if (c->shapes && a->is_dynamic) TRY(pass_shape(c, a, desc, &c->shapes[i]));
    }
    return dnnl_success;
}

dnnl_status_t primitive_run(const_dnnl_primitive_t primitive, dnnl_stream_t stream, int count,
                            const dnnl_exec_arg_t *args) {
    dnnl_status_t status = dnnl_success;
    for (; primitive && !status; primitive = primitive->rest) {
        call c; // left unset, since zeroing it would double the cost of a call
        c.pd = primitive->pd;
        c.given_count = count;
        c.given = args;
        c.count = 0;
        c.shapes = c.pd->is_dynamic ? malloc(c.pd->argument_count * sizeof *c.shapes) : NULL;
        status = c.pd->is_dynamic && !c.shapes ? dnnl_out_of_memory : collect(&c);
        if (!status)
            status = BRAZEN(brz_run(primitive->compiled->brazen, stream->brazen,
                                    (brz_args){c.args, c.count, sizeof *c.args}));
        free(c.shapes);
    }
    return status;
}

static dnnl_status_t run(const_dnnl_primitive_t primitive, dnnl_stream_t stream, int count,
                         const dnnl_exec_arg_t *args) {
    if (!crosses_engines(primitive->pd)) {
        const dnnl_status_t status = primitive_run(primitive, stream, count, args);
        if (status != dnnl_invalid_arguments || !needs_copies(primitive->pd, count, args))
            return status;
    }
    return primitive_run_on_copies(primitive, stream, count, args);
}

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int count, const dnnl_exec_arg_t *args) {
    NEED(primitive && stream && (args || !count));
    REQUIRE(count >= 0, "there are %d arguments", count);
    REQUIRE(stream->engine == primitive->pd->engine,
            "the stream belongs to another engine than the primitive");
    if (!is_logging(LOG_EXECUTION)) return run(primitive, stream, count, args);

    TRY(dnnl_stream_wait(stream));
    const double start = milliseconds();
    TRY(run(primitive, stream, count, args));
    TRY(dnnl_stream_wait(stream));
    log_primitive("exec", primitive->pd, count, args, start);
    return dnnl_success;
}
