// The device's supply of marks. They come in blocks that share an event pool and timestamp memory.
#include <stdlib.h>

#include "runtime/level_zero/driver.h"

enum { BLOCK_MARKS = 64 };

typedef struct brz_ze_mark_block {
    struct brz_ze_mark_block *next;
    ze_event_pool_handle_t pool;
    void *timestamps;
    brz_ze_mark marks[BLOCK_MARKS];
} mark_block;

static void destroy_block(const brz_ze_device *ze, mark_block *block) {
    for (int i = 0; i < BLOCK_MARKS; i++)
        if (block->marks[i].event) brz_ze.EventDestroy(block->marks[i].event);
    if (block->pool) brz_ze.EventPoolDestroy(block->pool);
    if (block->timestamps) brz_ze.MemFree(ze->handles.context, block->timestamps);
    free(block);
}

static ze_result_t fill_block(brz_ze_device *ze, mark_block *block) {
    const ze_event_pool_desc_t pool = {.stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                       .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                       .count = BLOCK_MARKS};
    const ze_host_mem_alloc_desc_t host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    ze_result_t result =
        brz_ze.EventPoolCreate(ze->handles.context, &pool, 1, &ze->handles.device, &block->pool);
    if (!result)
        result = brz_ze.MemAllocHost(ze->handles.context, &host, BLOCK_MARKS * sizeof(uint64_t), 64,
                                     &block->timestamps);
    for (uint32_t i = 0; i < BLOCK_MARKS && !result; i++) {
        const ze_event_desc_t event = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
                                       .index = i,
                                       .signal = ZE_EVENT_SCOPE_FLAG_HOST,
                                       .wait = ZE_EVENT_SCOPE_FLAG_HOST};
        result = brz_ze.EventCreate(block->pool, &event, &block->marks[i].event);
        block->marks[i].timestamp = (uint64_t *)block->timestamps + i;
        block->marks[i].next_free = i ? &block->marks[i - 1] : NULL;
    }
    return result;
}

static brz_status add_block(brz_ze_device *ze) {
    mark_block *block = calloc(1, sizeof *block);
    if (!block) return brz_out_of_memory();
    const ze_result_t result = fill_block(ze, block);
    if (result) {
        destroy_block(ze, block);
        return brz_ze_check(result, "create events");
    }
    block->next = ze->mark_blocks;
    ze->mark_blocks = block;
    ze->free_marks = &block->marks[BLOCK_MARKS - 1];
    return BRZ_OK;
}

brz_status brz_ze_mark_take(brz_ze_device *ze, brz_ze_mark **mark) {
    pthread_mutex_lock(&ze->marks_lock);
    const brz_status status = ze->free_marks ? BRZ_OK : add_block(ze);
    *mark = ze->free_marks;
    if (*mark) {
        ze->free_marks = (*mark)->next_free;
        (*mark)->holders = 1;
    }
    pthread_mutex_unlock(&ze->marks_lock);
    return status;
}

void brz_ze_mark_drop(brz_ze_device *ze, brz_ze_mark *mark) {
    if (!mark || --mark->holders) return;
    if (!mark->timestamp) {
        free(mark);
        return;
    }
    if (brz_ze.EventHostReset(mark->event)) return; // it would end its next wait at once
    pthread_mutex_lock(&ze->marks_lock);
    mark->next_free = ze->free_marks;
    ze->free_marks = mark;
    pthread_mutex_unlock(&ze->marks_lock);
}

void brz_ze_marks_destroy(brz_ze_device *ze) {
    for (mark_block *block = ze->mark_blocks, *next; block; block = next) {
        next = block->next;
        destroy_block(ze, block);
    }
}
