// Making a primitive descriptor.
#include "pd.h"

#include <stdio.h>

#include "cache.h"

dnnl_status_t check_forward(dnnl_prop_kind_t propagation) {
    REQUIRE(is_forward(propagation), "%s is not forward", dnnl_prop_kind2str(propagation));
    return dnnl_success;
}

dnnl_status_t check_laid_out(const memory_desc *desc, const char *name) {
    REQUIRE(desc && !desc_is_open(desc), "%s needs a layout other than any", name);
    return dnnl_success;
}

dnnl_status_t check_same_dims(const memory_desc *a, const memory_desc *b) {
    NEED(a && b);
    REQUIRE(desc_same_dims(a, b), "two tensors that must have the same dims do not");
    return dnnl_success;
}

dnnl_status_t check_hint(const primitive_desc *hint, dnnl_primitive_kind_t kind) {
    REQUIRE(!hint || hint->kind == kind, "the hint is of kind %s, not %s",
            dnnl_prim_kind2str(hint->kind), dnnl_prim_kind2str(kind));
    return dnnl_success;
}

dnnl_status_t pd_begin(primitive_desc **result, dnnl_engine_t engine, dnnl_primitive_kind_t kind,
                       dnnl_prop_kind_t propagation, const attributes *attr) {
    NEED(engine);
    primitive_desc *pd = calloc(1, sizeof *pd);
    if (!pd) return dnnl_out_of_memory;
    pd->references = 1;
    pd->engine = engine_retain(engine);
    pd->kind = kind;
    pd->propagation = propagation;
    const dnnl_status_t status = attr_copy(&pd->attr, attr);
    if (status) dnnl_primitive_desc_destroy(pd);
    *result = status ? NULL : pd;
    return status;
}

primitive_desc *pd_retain(const primitive_desc *shared) {
    primitive_desc *pd = (primitive_desc *)shared;
    pd->references++;
    return pd;
}

dnnl_status_t dnnl_primitive_desc_destroy(primitive_desc *pd) {
    for (primitive_desc *rest; pd && !--pd->references; pd = rest) {
        rest = pd->rest;
        for (int i = 0; i < pd->argument_count; i++) {
            dnnl_memory_destroy(pd->arguments[i]->constant);
            free(pd->arguments[i]);
        }
        attr_release(&pd->attr);
        dnnl_engine_destroy(pd->engine);
        dnnl_engine_destroy(pd->src_engine);
        dnnl_engine_destroy(pd->dst_engine);
        free(pd->arguments);
        free(pd->brazen);
        free(pd->key);
        free(pd);
    }
    return dnnl_success;
}

void pd_fail(primitive_desc *pd, dnnl_status_t status) {
    if (!pd->status) pd->status = status;
}

static dnnl_status_t check_takes(const primitive_desc *pd, const argument *a) {
    const bool is_matmul = pd->kind == dnnl_matmul;
    if (is_matmul || (pd->kind == dnnl_reorder && (!a->desc.encoding || a->desc.is_laid_out)))
        return dnnl_success;
    if (a->is_dynamic || a->desc.encoding)
        return UNIMPLEMENTED("%s has run-time dims or is sparse, which a %s does not take",
                             a->role.name, dnnl_prim_kind2str(pd->kind));
    return dnnl_success;
}

argument *pd_add(primitive_desc *pd, role as, usage use, const memory_desc *desc) {
    if (!desc_is_given(desc)) return NULL;
    argument **grown = realloc(pd->arguments, (pd->argument_count + 1) * sizeof(argument *));
    if (grown) pd->arguments = grown;
    argument *a = grown ? malloc(sizeof *a) : NULL;
    if (!a) {
        pd_fail(pd, dnnl_out_of_memory);
        return NULL;
    }
    pd->arguments[pd->argument_count++] = a;
    *a = (argument){as, use, *desc, .was_open = desc_is_open(desc),
                    .is_dynamic = desc_has_run_time(desc)};
    pd->is_dynamic |= a->is_dynamic;
    if (pd->model) desc_follow(&a->desc, pd->model);
    pd_fail(pd, check_takes(pd, a));
    pd_fail(pd, desc_to_tensor(&a->desc, &a->tensor));
    // Planned for now, or the first run would have to compile.
    const int bits = type_bits(desc->type);
    if (desc->offset * bits % 128) a->tensor.alignment = (bits + 7) / 8;
    return a;
}

const brz_tensor *pd_input(primitive_desc *pd, int id, const memory_desc *desc) {
    return tensor_of(pd_add(pd, role_of(id), READ, desc));
}

const brz_tensor *pd_output(primitive_desc *pd, int id, const memory_desc *desc) {
    return tensor_of(pd_add(pd, role_of(id), WRITTEN, desc));
}

const brz_tensor *pd_constant(primitive_desc *pd, brz_slot slot, const memory_desc *desc,
                              const float *values) {
    argument *a = pd_add(pd, (role){.slot = slot, .name = "a constant"}, READ, desc);
    if (!a) return NULL;
    a->is_hidden = true;
    pd_fail(pd, dnnl_memory_create(&a->constant, desc, pd->engine, DNNL_MEMORY_ALLOCATE));
    if (a->constant)
        pd_fail(pd, memory_transfer(a->constant, 0, (void *)values, desc_extent(desc, 0), false));
    return &a->tensor;
}

void pd_step(primitive_desc *pd, brz_post_op step) { pd->steps[pd->step_count++] = step; }

void pd_parameter(primitive_desc *pd, dnnl_query_t query, const void *value, size_t bytes) {
    parameter *added = &pd->parameters[pd->parameter_count++];
    *added = (parameter){query, .bytes = (int)bytes};
    memcpy(added->value, value, bytes);
}

static bool is_taken(const argument *a) { return tensor_of(a) != NULL; }

// Asking for any one tensor has Brazen check the whole descriptor.
static brz_status ask_brazen(const primitive_desc *pd, const void *desc) {
    int first = 0;
    while (first < pd->argument_count && !is_taken(pd->arguments[first])) first++;
    return brz_query_tensor(pd->engine->device, desc,
                            first < pd->argument_count ? pd->arguments[first]->role.slot : BRZ_DST,
                            &(brz_tensor){.size = sizeof(brz_tensor)});
}

// The tensors stay BRZ_ANY, since Brazen will choose the same again.
static dnnl_status_t choose_layouts(primitive_desc *pd) {
    for (int i = 0; i < pd->argument_count; i++) {
        argument *a = pd->arguments[i];
        if (!desc_is_open(&a->desc)) continue;
        brz_tensor chosen = {.size = sizeof chosen};
        if (is_taken(a)) {
            TRY(BRAZEN(brz_query_tensor(pd->engine->device, pd->brazen, a->role.slot, &chosen)));
            desc_take_layout(&a->desc, &chosen);
        } else {
            desc_pack(&a->desc, NULL);
        }
    }
    return dnnl_success;
}

static dnnl_status_t make_key(primitive_desc *pd) {
    FILE *key = open_memstream(&pd->key, &pd->key_bytes);
    if (!key) return dnnl_out_of_memory;
    fprintf(key, "%s %s %d %d %d", brz_version(), brz_device_name(pd->engine->device), pd->kind,
            pd->propagation, pd->attr.fpmath);
    fwrite(pd->parameters, sizeof *pd->parameters, pd->parameter_count, key);
    fwrite(pd->factors, sizeof pd->factors, pd->kind == dnnl_sum, key);
    for (int i = 0; i < pd->step_count; i++)
        fwrite(&pd->steps[i], offsetof(brz_post_op, operand), 1, key);
    for (int i = 0; i < pd->argument_count; i++) {
        const argument *a = pd->arguments[i];
        const int64_t facts[] = {a->role.id, (int64_t)a->role.slot, a->use};
        fwrite(facts, sizeof facts, 1, key);
        fwrite(&a->desc, sizeof a->desc, 1, key);
    }
    return fclose(key) ? dnnl_out_of_memory : dnnl_success;
}

// Its size is known only once the primitive is compiled. With run-time dims the stream lends it.
static dnnl_status_t add_scratchpad(primitive_desc *pd) {
    if (pd->attr.scratchpad != dnnl_scratchpad_mode_user || pd->is_dynamic) return dnnl_success;
    compiled *entry;
    size_t bytes = 0;
    TRY(cache_acquire(pd, &entry, NULL));
    const dnnl_status_t status = BRAZEN(brz_scratch_size(entry->brazen, BRZ_NO_ARGS, &bytes));
    cache_release(entry);
    if (!bytes) return status;
    const memory_desc desc = desc_dense(1, &(dnnl_dim_t){bytes + SCRATCH_ALIGNMENT}, dnnl_u8);
    argument *a = pd_add(pd, role_of(DNNL_ARG_SCRATCHPAD), WRITTEN, &desc);
    if (a) a->is_hidden = true;
    return pd->status;
}

static dnnl_status_t complete(primitive_desc *pd, void *desc, brz_post_ops *post_ops,
                              unsigned takes) {
    TRY(pd->status);
    const int own_arguments = pd->argument_count, own_steps = pd->step_count;
    if (post_ops) *post_ops = (brz_post_ops){pd->steps, own_steps, sizeof *pd->steps};
    TRY(BRAZEN(ask_brazen(pd, desc)));

    // What is wrong with attributes is "unimplemented" to oneDNN.
    pd->model = NULL;
    pd_add_attributes(pd, desc, takes);
    TRY(pd->status);
    if (post_ops) post_ops->count = pd->step_count;
    const bool has_grown = pd->argument_count > own_arguments || pd->step_count > own_steps;
    if (has_grown && ask_brazen(pd, desc)) return UNIMPLEMENTED("%s", brz_last_error());

    pd->brazen = duplicate(desc, *(const uint32_t *)desc);
    if (!pd->brazen) return dnnl_out_of_memory;
    TRY(choose_layouts(pd));
    TRY(make_key(pd));
    return pd->rest ? dnnl_success : add_scratchpad(pd);
}

dnnl_status_t pd_finish(primitive_desc *pd, void *desc, brz_post_ops *post_ops, unsigned takes,
                        dnnl_primitive_desc_t *result) {
    const dnnl_status_t status =
        result ? complete(pd, desc, post_ops, takes) : INVALID("primitive_desc is NULL");
    if (status)
        dnnl_primitive_desc_destroy(pd);
    else
        *result = pd;
    return status;
}
