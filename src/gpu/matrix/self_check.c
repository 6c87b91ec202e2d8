#include "gpu/matrix/self_check.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/generic/generic.h"
#include "gpu/matrix/tiles.h"
#include "gpu/vendors.h"

enum { MOST_INPUTS = 3 };

// Two plans in one, whose tensors are all in its scratch. The generic kernel reads copies of the
// inputs as f32, so that every trial of a family shares it.
typedef struct trial {
    brz_plan plan;
    struct {
        brz_view ours, theirs; // dense, and alike but for the type
        int64_t count;
    } inputs[MOST_INPUTS], output;
    int input_count;
    float tolerance;
} trial;

typedef struct question {
    char name[96]; // of the class of kernels
    brz_status (*plan)(trial *t, const struct question *q);
    const brz_config *config;
    brz_dtype types[2];
    bool is_turned[2];
    int size, value_size;
} question;

static brz_view reserve(trial *t, brz_dtype dtype, const brz_space *space) {
    return brz_view_dense(
        brz_plan_scratch(&t->plan, brz_space_count(space) * brz_dtype_bytes(dtype)), dtype, space);
}

static void add_input(trial *t, brz_dtype dtype, const brz_space *space) {
    t->inputs[t->input_count].ours = reserve(t, dtype, space);
    t->inputs[t->input_count].theirs = reserve(t, BRZ_F32, space);
    t->inputs[t->input_count++].count = brz_space_count(space);
}

static void add_output(trial *t, const brz_space *space) {
    t->output.ours = reserve(t, BRZ_F32, space);
    t->output.theirs = reserve(t, BRZ_F32, space);
    t->output.count = brz_space_count(space);
}

// Two tiles each way and four steps, the last of each cut short. The sums are exact. The batch's
// second matrices are less aligned, which may make a unit read them in another way.
static brz_status plan_product(trial *t, const question *q) {
    enum { BATCH = 2, GAP = 16 };
    const brz_config *config = q->config;
    const brz_space space = {3, {BATCH, config->tile_m + 16, config->tile_n + 16}};
    brz_contraction p = {.k = 3 * config->tile_k + 16};
    for (int i = 0; i < 2; i++)
        add_input(t, q->types[i], &(brz_space){2, {BATCH, space.dims[1 + i] * p.k + GAP}});
    add_output(t, &space);
    for (int ours = 1; ours >= 0; ours--) {
        for (int i = 0; i < 2; i++) {
            brz_view *operand = i ? &p.b : &p.a;
            *operand = ours ? t->inputs[i].ours : t->inputs[i].theirs;
            operand->strides[1] = 0;
            operand->strides[1 + i] = q->is_turned[i] ? 1 : p.k;
            operand->strides[BRZ_AXIS_K] = q->is_turned[i] ? space.dims[1 + i] : 1;
        }
        brz_chain_init(&p.chain, &space, ours ? &t->output.ours : &t->output.theirs);
        BRZ_TRY(ours ? brz_matrix_launch_product(&t->plan, &p, NULL, config)
                     : brz_dispatch(&t->plan, "contraction",
                                    (const brz_impl *[]){&brz_generic_contraction, NULL}, &p));
    }
    return BRZ_OK;
}

// Values lie within 8 of zero, and the unit rounds their weights to 8 bits or more.
static brz_status plan_attention(trial *t, const question *q) {
    brz_attention p = {.batch = 1,
                       .key_heads = 1,
                       .group = 1,
                       .pages = 1,
                       .queries = q->config->tile_m + 5,
                       .keys = 2 * q->config->tile_n + 5,
                       .size = q->size,
                       .value_size = q->value_size,
                       .scale = 0.1f / sqrtf((float)q->size)};
    p.page_size = p.keys;
    p.before = p.after = p.queries + p.keys;
    t->tolerance = 8 * 0x1p-8f;
    for (int i = BRZ_ATT_QUERY; i <= BRZ_ATT_VALUE; i++) {
        const brz_space space = brz_attention_space(&p, i);
        add_input(t, q->types[0], &space);
    }
    const brz_space space = brz_attention_space(&p, BRZ_ATT_DST);
    add_output(t, &space);
    for (int ours = 1; ours >= 0; ours--) {
        for (int i = BRZ_ATT_QUERY; i <= BRZ_ATT_VALUE; i++)
            p.views[i] = ours ? t->inputs[i].ours : t->inputs[i].theirs;
        brz_chain_init(&p.chain, &space, ours ? &t->output.ours : &t->output.theirs);
        BRZ_TRY(ours ? brz_matrix_launch_attention(&t->plan, &p, q->config)
                     : brz_dispatch(&t->plan, "attention",
                                    (const brz_impl *[]){&brz_generic_attention, NULL}, &p));
    }
    return BRZ_OK;
}

// Bytes take every value. Floats take those of 5 significant bits from 2 up to 8, of either sign.
static void fill(const trial *t, char *memory) {
    uint32_t state = 1;
    for (int i = 0; i < t->input_count; i++) {
        const brz_dtype dtype = t->inputs[i].ours.dtype;
        const size_t bytes = (size_t)brz_dtype_bytes(dtype);
        char *ours = memory + t->inputs[i].ours.place.offset;
        float *theirs = (float *)(memory + t->inputs[i].theirs.place.offset);
        for (int64_t e = 0; e < t->inputs[i].count; e++, ours += bytes) {
            state = state * 1664525 + 1013904223;
            const uint16_t random = (uint16_t)(state >> 16);
            const uint16_t bits =
                bytes == 1 ? random >> 8 : (random & (dtype == BRZ_F16 ? 0x87c0 : 0x80f8)) | 0x4000;
            memcpy(ours, &bits, bytes);
            theirs[e] = brz_dtype_read(dtype, ours);
        }
    }
}

static brz_status compare(const trial *t, const char *memory) {
    const float *ours = (const float *)(memory + t->output.ours.place.offset);
    const float *theirs = (const float *)(memory + t->output.theirs.place.offset);
    for (int64_t e = 0; e < t->output.count; e++)
        if (!(fabsf(ours[e] - theirs[e]) <= t->tolerance))
            return brz_fail(BRZ_DEVICE_ERROR, "it gave %g where the generic kernel gave %g",
                            ours[e], theirs[e]);
    return BRZ_OK;
}

static brz_status run_on(brz_stream *stream, const trial *t, void *on_device, char *memory) {
    const size_t bytes = (size_t)t->plan.scratch_bytes;
    const brz_ref scratch = brz_ref_to(on_device);
    memset(memory, 0xff, bytes); // NaN, should either kernel write nothing
    fill(t, memory);
    brz_status status = brz_copy(stream, on_device, memory, bytes);
    if (!status) status = brz_plan_run(&t->plan, stream, &scratch);
    if (!status) status = brz_copy(stream, memory, on_device, bytes);
    BRZ_TRY(brz_stream_synchronize(stream));
    return status ? status : compare(t, memory);
}

static brz_status try_out(brz_device *device, const question *q) {
    trial t = {.plan.device = device};
    brz_stream *stream = NULL;
    void *on_device = NULL;
    brz_status status = q->plan(&t, q);
    char *memory = malloc((size_t)t.plan.scratch_bytes);
    if (!status && !memory) status = brz_out_of_memory();
    if (!status) status = brz_stream_create(device, &stream);
    if (!status)
        status = brz_alloc(device, BRZ_MEMORY_DEVICE, (size_t)t.plan.scratch_bytes, &on_device);
    if (!status) status = run_on(stream, &t, on_device, memory);
    brz_free(device, on_device);
    brz_stream_destroy(stream);
    free(memory);
    brz_plan_free(&t.plan);
    return status;
}

// Verdicts are about hardware and its driver, so they last as long as the process.
typedef struct verdict {
    struct verdict *next;
    char device[sizeof((brz_device *)0)->id], name[sizeof((question *)0)->name];
    bool has_passed;
} verdict;

static brz_status judge(brz_device *device, const char *unit, const question *q) {
    static verdict *verdicts;
    for (const verdict *v = verdicts; v; v = v->next) { // a failure is its device's last verdict
        if (strcmp(v->device, device->id) != 0) continue;
        if (!v->has_passed) return brz_fail(BRZ_UNSUPPORTED, "%s failed its self-check", unit);
        if (strcmp(v->name, q->name) == 0) return BRZ_OK;
    }
    const brz_status status = try_out(device, q);
    verdict *v = status == BRZ_OUT_OF_MEMORY ? NULL : malloc(sizeof *v);
    if (!v) return status ? status : brz_out_of_memory();
    *v = (verdict){.next = verdicts, .has_passed = !status};
    memcpy(v->device, device->id, sizeof v->device);
    memcpy(v->name, q->name, sizeof v->name);
    verdicts = v;
    if (!status) return BRZ_OK;
    brz_warn("%s will use the generic kernels, since %s failed its self-check (%s): %s", device->id,
             unit, q->name, brz_last_error());
    return brz_fail(BRZ_UNSUPPORTED, "%s failed its self-check", unit);
}

static brz_status ask(brz_device *device, question *q) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const brz_matrix_unit *unit = brz_hw_matrix_unit(&device->hw);
    if (unit->is_proven || !device->backend->launch) return BRZ_OK;
    brz_config whole = *q->config;
    whole.splits = 1;
    q->config = &whole;
    pthread_mutex_lock(&lock);
    const brz_status status = judge(device, unit->name, q);
    pthread_mutex_unlock(&lock);
    q->config = NULL;
    return status;
}

brz_status brz_matrix_check_product(brz_device *device, const brz_contraction *problem,
                                    bool a_is_turned, bool b_is_turned, const brz_config *config) {
    question q = {.plan = plan_product,
                  .config = config,
                  .is_turned = {a_is_turned, b_is_turned},
                  .types = {brz_matrix_input_type(problem, &problem->a),
                            brz_matrix_input_type(problem, &problem->b)}};
    snprintf(q.name, sizeof q.name, "%s%s by %s%s in tiles of %dx%dx%d",
             a_is_turned ? "turned " : "", brz_dtype_name(q.types[0]), b_is_turned ? "turned " : "",
             brz_dtype_name(q.types[1]), config->tile_m, config->tile_n, config->tile_k);
    return ask(device, &q);
}

brz_status brz_matrix_check_attention(brz_device *device, const brz_attention *problem,
                                      const brz_config *config) {
    question q = {.plan = plan_attention,
                  .config = config,
                  .types = {problem->views[BRZ_ATT_QUERY].dtype},
                  .size = problem->size,
                  .value_size = problem->value_size};
    snprintf(q.name, sizeof q.name, "%s attention with heads of %d and %d in tiles of %dx%d",
             brz_dtype_name(q.types[0]), q.size, q.value_size, config->tile_m, config->tile_n);
    return ask(device, &q);
}
