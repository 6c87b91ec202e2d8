// Each host allocation and each driver call of a device's whole life fails in turn. The call into
// Brazen that it was made for then either makes do, or fails with a message and works when it is
// repeated. The result is right, and nothing is left behind.
#include <stdio.h>

#include "ops/primitive.h"
#include "saboteur.h"
#include "specimen.h"

typedef struct life {
    subject *subject;
    specimen specimen;
    brz_primitive *primitive;
    brz_event *events[2];
    uint64_t digest;
} life;

static brz_status judge_failure(brz_status status, const char *call) {
    if (!sabotage.victim) return brz_fail(status, "%s: %s", call, brz_last_error());
    if (!*brz_last_error()) return wrong("%s failed without a message", call);
    if (status == BRZ_INVALID || status == BRZ_UNSUPPORTED)
        return wrong("%s blamed its caller: %s", call, brz_last_error());
    return BRZ_OK;
}

#define PERSIST(call)                                                                              \
    do {                                                                                           \
        brz_set_error("%s", "");                                                                   \
        const brz_status first_ = (call);                                                          \
        if (first_) BRZ_TRY(judge_failure(first_, #call));                                         \
        if (first_ && (call)) return wrong("%s failed again: %s", #call, brz_last_error());        \
    } while (0)

static brz_status run_and_time(life *l) {
    specimen *sp = &l->specimen;
    double seconds;
    BRZ_TRY(specimen_reset(sp));
    BRZ_TRY(brz_event_record(l->events[0], sp->stream));
    BRZ_TRY(specimen_run(sp));
    BRZ_TRY(brz_event_record(l->events[1], sp->stream));
    BRZ_TRY(brz_stream_wait_event(sp->stream, l->events[1]));
    BRZ_TRY(brz_event_elapsed(l->events[0], l->events[1], &seconds));
    return specimen_digest(sp, &l->digest);
}

static brz_status live(life *l) {
    specimen *sp = &l->specimen;
    const problem *p = sp->problem;
    PERSIST(stress_open(l->subject->device.id, &sp->device));
    sp->device->tuning = l->subject->device.tuning;
    sp->device->threads = 1;
    PERSIST(brz_create_many(sp->device, 1, (const void *[]){p->desc}, &l->primitive));
    sp->primitive = l->primitive;
    if (!can_run(sp->device)) return BRZ_OK;

    PERSIST(brz_stream_create(sp->device, &sp->stream));
    for (int i = 0; i < 2; i++) PERSIST(brz_event_create(sp->device, &l->events[i]));
    for (int i = 0; i < p->operand_count; i++) {
        if (on_host(&p->operands[i])) continue;
        PERSIST(brz_alloc(sp->device, p->operands[i].memory, sp->bytes[i], &sp->memory[i]));
        sp->pointers[i] = sp->memory[i];
    }
    PERSIST(run_and_time(l));
    return BRZ_OK;
}

static void die(life *l) {
    specimen *sp = &l->specimen;
    for (int i = 0; i < MAX_OPERANDS; i++) brz_free(sp->device, sp->memory[i]);
    for (int i = 0; i < 2; i++) brz_event_destroy(l->events[i]);
    brz_stream_destroy(sp->stream);
    brz_primitive_destroy(l->primitive);
    brz_device_close(sp->device);
}

static brz_status live_with_failure(subject *s, const specimen *data, int64_t failing,
                                    uint64_t *digest) {
    life l = {.subject = s, .specimen = *data};
    sabotage = (saboteur){.is_watching = true, .failing = failing};
    const brz_status status = live(&l);
    die(&l);
    sabotage.is_watching = false;
    *digest = l.digest;
    BRZ_TRY(status);
    if (!sabotage.host_blocks && !sabotage.driver_objects) return BRZ_OK;
    return wrong("%" PRId64 " host blocks and %" PRId64 " driver objects were left",
                 sabotage.host_blocks, sabotage.driver_objects);
}

static brz_status fail_each(subject *s, const specimen *data) {
    uint64_t right, digest;
    BRZ_TRY(live_with_failure(s, data, 0, &right));
    for (int64_t failing = 1;; failing++) {
        brz_status status = live_with_failure(s, data, failing, &digest);
        if (!status && digest != right) status = wrong("the result is wrong");
        if (status)
            return wrong("when call %" PRId64 ", %s, failed: %s", failing,
                         sabotage.victim ? sabotage.victim : "none", brz_last_error());
        if (!sabotage.victim) break;
    }
    problem *p = s->problem;
    snprintf(p->reason, sizeof p->reason, "%" PRId64 " calls failed in turn", sabotage.calls);
    return BRZ_OK;
}

brz_status stress_failures(subject *s) {
    brz_primitive *primitive;
    specimen data = {0};
    brz_status status = subject_create(s, &primitive);
    if (!status) status = specimen_fill(&data, s->problem);
    if (!status) status = fail_each(s, &data);
    specimen_close(&data);
    brz_primitive_destroy(primitive);
    return status;
}
