#include "ops/variant.h"

#include <stdlib.h>
#include <string.h>

#include "ops/lower.h"

enum { KEPT_VARIANTS = 16 }; // planning again takes microseconds, since kernels are cached apart

brz_operation *brz_operation_clone(const brz_operation *op) {
    void *copy = malloc(brz_operation_bytes(op));
    return copy ? memcpy(copy, op, brz_operation_bytes(op)) : NULL;
}

brz_status brz_variant_create(brz_device *device, const brz_operation *op, brz_text *trace,
                              brz_text *sources, brz_variant **variant) {
    brz_variant *made = malloc(sizeof *made);
    if (!made) return brz_out_of_memory();
    *made = (brz_variant){.plan = {.device = device, .trace = trace, .sources = sources},
                          .op = brz_operation_clone(op)};
    const brz_status status = made->op ? brz_lower(op, &made->plan) : brz_out_of_memory();
    if (status) {
        brz_variant_destroy(made);
        return status;
    }
    made->plan.trace = made->plan.sources = NULL;
    *variant = made;
    return BRZ_OK;
}

void brz_variant_destroy(brz_variant *variant) {
    if (!variant) return;
    brz_plan_free(&variant->plan);
    free(variant->op);
    free(variant);
}

static bool same_tensors(const brz_operation *a, const brz_operation *b) {
    for (int i = 0; i < a->operand_count; i++)
        if (memcmp(&a->operands[i].tensor, &b->operands[i].tensor, sizeof(brz_tensor)) != 0)
            return false;
    return true;
}

static void use_first(brz_variants *variants, brz_variant *variant) {
    variant->users++;
    variant->next = variants->recent;
    variants->recent = variant;
}

static brz_variant *find(brz_variants *variants, const brz_operation *op) {
    for (brz_variant **link = &variants->recent; *link; link = &(*link)->next) {
        brz_variant *variant = *link;
        if (!same_tensors(variant->op, op)) continue;
        *link = variant->next;
        use_first(variants, variant);
        return variant;
    }
    return NULL;
}

// Adds `made`, and unlinks the stalest variant if there are too many.
static brz_variant *insert(brz_variants *variants, brz_variant *made) {
    brz_variant **stalest = NULL;
    int idle = 0;
    made->pinned = true;
    use_first(variants, made);
    for (brz_variant **link = &made->next; *link; link = &(*link)->next) {
        const brz_variant *variant = *link;
        if (variant->plan.kernels == made->plan.kernels) made->pinned = false;
        if (variant->pinned || variant->users) continue;
        stalest = link;
        idle++;
    }
    if (idle < KEPT_VARIANTS) return NULL;
    brz_variant *evicted = *stalest;
    *stalest = evicted->next;
    return evicted;
}

brz_status brz_variant_acquire(const brz_primitive *primitive, const brz_operation *op,
                               brz_variant **variant) {
    brz_variants *variants = primitive->variants;
    pthread_mutex_lock(&variants->lock);
    *variant = find(variants, op);
    pthread_mutex_unlock(&variants->lock);
    if (*variant) return BRZ_OK;

    // Unlocked, since this may compile: other threads' runs go on meanwhile.
    BRZ_TRY(brz_variant_create(primitive->device, op, NULL, NULL, variant));
    pthread_mutex_lock(&variants->lock);
    brz_variant *evicted = insert(variants, *variant);
    pthread_mutex_unlock(&variants->lock);
    brz_variant_destroy(evicted);
    return BRZ_OK;
}

void brz_variant_release(const brz_primitive *primitive, brz_variant *variant) {
    pthread_mutex_lock(&primitive->variants->lock);
    variant->users--;
    pthread_mutex_unlock(&primitive->variants->lock);
}
