// The machine's GPUs as one numbered list.
#include "runtime/gpus.h"

#include <stdio.h>
#include <string.h>

#include "runtime/dl.h"
#include "runtime/runtimes.h"

enum { MAX_GPUS = 256 };

typedef struct gpu_list {
    size_t count;
    struct {
        const brz_runtime *runtime;
        int index;
        brz_identity identity;
    } at[MAX_GPUS];
} gpu_list;

// Runtimes do not all derive the UUID alike, and not all give the PCI address.
bool brz_identity_matches(const brz_identity *a, const brz_identity *b) {
    static const brz_identity unknown;
    return (memcmp(a->uuid, unknown.uuid, sizeof a->uuid) != 0 &&
            memcmp(a->uuid, b->uuid, sizeof a->uuid) == 0) ||
           (*a->pci && strcmp(a->pci, b->pci) == 0);
}

static void add(gpu_list *list, const brz_runtime *runtime, int index, brz_identity identity) {
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i].runtime != runtime &&
            brz_identity_matches(&list->at[i].identity, &identity))
            return;
    if (list->count == MAX_GPUS) return;
    list->at[list->count].runtime = runtime;
    list->at[list->count].index = index;
    list->at[list->count++].identity = identity;
}

static void add_gpus(gpu_list *list, const brz_runtime *runtime, bool integrated) {
    int count;
    brz_runtime_count(runtime, &count);
    for (int index = 0; index < count; index++) {
        brz_hw hw;
        brz_identity identity;
        if (!brz_runtime_describe(runtime, index, &hw, &identity) && hw.is_gpu &&
            identity.is_integrated == integrated)
            add(list, runtime, index, identity);
    }
}

static brz_status add_named(gpu_list *list, const char *name) {
    const size_t length = strcspn(name, ":");
    const brz_runtime *runtime = brz_runtime_named(name, length);
    if (!runtime) return brz_fail(BRZ_INVALID, "BRAZEN_DEVICE: %s", brz_last_error());
    int count;
    brz_runtime_count(runtime, &count);
    for (int index = 0; index < count && runtime->backend->compile; index++) {
        char suffix[16];
        snprintf(suffix, sizeof suffix, ":%d", index);
        if (!name[length] || strcmp(name + length, suffix) == 0)
            add(list, runtime, index, (brz_identity){0});
    }
    return BRZ_OK;
}

static brz_status find_gpus(gpu_list *list) {
    list->count = 0;
    const char *name = brz_setting("BRAZEN_DEVICE");
    if (name && strcmp(name, "gpu") != 0) return add_named(list, name);
    for (int integrated = 0; integrated < 2; integrated++)
        for (int i = 0; i < BRZ_RUNTIME_COUNT; i++) add_gpus(list, &brz_runtimes[i], integrated);
    return BRZ_OK;
}

brz_status brz_gpu_count(size_t *count) {
    BRZ_REQUIRE(count);
    gpu_list list;
    const brz_status status = find_gpus(&list);
    *count = list.count;
    return status;
}

brz_status brz_gpu_open(size_t index, const brz_device_desc *desc, brz_device **device) {
    BRZ_REQUIRE(device);
    *device = NULL;
    gpu_list list;
    BRZ_TRY(find_gpus(&list));
    if (index >= list.count)
        return brz_fail(BRZ_UNAVAILABLE, "GPU %zu was asked for, but the number of GPUs is %zu",
                        index, list.count);
    return brz_device_adopt(list.at[index].runtime->backend, desc, list.at[index].index, NULL,
                            device);
}
