// All of it follows from the problem alone, so that each tensor can be filled without the others.
#include "sdpa_data.h"

#include <math.h>
#include <stdlib.h>

#include "cpu/reference/elements.h"
#include "data.h"
#include "support.h"

typedef struct shaping {
    const brz_attention_desc *desc;
    const operand *o, *query_lengths, *key_lengths;
    bool is_timing;
    int64_t keys;
    bool *used; // for each slot of each page
    void *data;
} shaping;

static const operand *operand_in(const problem *p, brz_slot slot) {
    for (const operand *o = p->operands; o < p->operands + p->operand_count; o++)
        if (o->slot == slot) return o;
    return NULL;
}

static bool is_mixed(const operand *lengths) { return lengths && lengths->low < lengths->high; }

// Some are out of range.
static int64_t stored_length(const operand *lengths, int64_t sequence) {
    const int64_t most = (int64_t)lengths->high;
    const int64_t mixed[] = {most * 3 / 4, most / 3 + 1, INT32_MAX, -5, most - 1, 1, 0};
    return is_mixed(lengths) ? mixed[sequence % BRZ_COUNT(mixed)] : most;
}

static int64_t length_of(const operand *lengths, int64_t sequence, int64_t most) {
    return lengths ? brz_greater(brz_lesser(stored_length(lengths, sequence), most), 0) : most;
}

// Pages are scattered. With mixed lengths, entries past the end name no page, and nor does one
// within the second sequence.
static int64_t page_of(const shaping *s, int64_t sequence, int64_t entry) {
    enum { PRIME = 1000003 };
    const int64_t pages = s->desc->key->dims[0], missing[] = {-1, pages, INT32_MAX, INT32_MIN};
    if (!s->desc->page_table) return sequence;
    const int64_t length = length_of(s->key_lengths, sequence, s->keys);
    if (!pages || entry * s->desc->key->dims[2] >= length ||
        (is_mixed(s->key_lengths) && sequence == 1 && entry == 1))
        return missing[entry % BRZ_COUNT(missing)];
    return (sequence * s->desc->page_table->dims[1] + entry + 1) % pages * PRIME % pages;
}

static bool mask_hides_key(const shaping *s, int64_t key) {
    return s->desc->mask && s->desc->mask->dims[3] > 1 && key % 7 == 3;
}

static bool mask_hides_query(const shaping *s, int64_t query) {
    return s->desc->mask && s->desc->mask->dims[2] > 1 && query % 11 == 5;
}

// Some rows start with more hidden keys than a tile has.
static bool mask_hides(const shaping *s, int64_t query, int64_t key) {
    return mask_hides_key(s, key) || mask_hides_query(s, query) || (query % 11 == 2 && key < 300);
}

static void find_used_slots(shaping *s) {
    const brz_attention_desc *desc = s->desc;
    const int64_t pages = desc->key->dims[0], page_size = desc->key->dims[2];
    s->used = allocate_zeroed((size_t)(pages * page_size) + 1, sizeof *s->used);
    for (int64_t sequence = 0; sequence < desc->query->dims[0]; sequence++) {
        const int64_t queries = length_of(s->query_lengths, sequence, desc->query->dims[2]);
        const int64_t keys = length_of(s->key_lengths, sequence, s->keys);
        const int64_t first_own = desc->causal == BRZ_CAUSAL_TOP_LEFT ? 0 : keys - queries;
        for (int64_t key = 0; key < keys && queries; key++) {
            const int64_t page = page_of(s, sequence, key / page_size);
            const int64_t beyond = key - (first_own + queries - 1);
            if (page < 0 || page >= pages || mask_hides_key(s, key) ||
                (desc->causal && beyond > 0) ||
                (desc->window && brz_greater(beyond, first_own - key) >= desc->window))
                continue;
            s->used[page * page_size + key % page_size] = true;
        }
    }
}

// False to keep the random value.
static bool find_value(const shaping *s, const int64_t *index, double *value) {
    const brz_slot slot = s->o->slot;
    if (slot == BRZ_QUERY_LENGTHS || slot == BRZ_KEY_LENGTHS || slot == BRZ_PAGE_TABLE) {
        *value = (double)(slot == BRZ_PAGE_TABLE ? page_of(s, index[0], index[1])
                                                 : stored_length(s->o, index[0]));
        return true;
    }
    if (s->is_timing) return false;
    if (slot == BRZ_ATTENTION_MASK) {
        *value = ref_is_integer(s->o->actual.dtype) ? 0 : -INFINITY;
        return mask_hides(s, index[2], index[3]);
    }
    *value = NAN;
    if (s->used) return !s->used[index[0] * s->desc->key->dims[2] + index[2]];
    if (index[2] >= length_of(s->query_lengths, index[0], s->desc->query->dims[2])) return true;
    *value = -INFINITY;
    return slot == BRZ_LOG_SUM_EXP && mask_hides_query(s, index[2]);
}

static void shape_element(const int64_t *index, int64_t offset, bool is_padding, void *context) {
    const shaping *s = context;
    double value;
    if (!is_padding && find_value(s, index, &value))
        ref_store(s->o->actual.dtype, s->data, offset, value);
}

void shape_attention_data(const problem *p, const operand *o, bool is_timing, void *data) {
    const brz_attention_desc *desc = (const void *)p->desc;
    const int64_t *key = desc->key->dims;
    shaping s = {.desc = desc,
                 .o = o,
                 .query_lengths = operand_in(p, BRZ_QUERY_LENGTHS),
                 .key_lengths = operand_in(p, BRZ_KEY_LENGTHS),
                 .is_timing = is_timing,
                 .keys = desc->page_table ? desc->page_table->dims[1] * key[2] : key[2],
                 .data = data};
    const brz_slot owner = o->slot & ~BRZ_SCALES(0);
    const bool has_slots = (owner == BRZ_KEY || owner == BRZ_VALUE) &&
                           o->actual.dims[0] == key[0] && o->actual.dims[2] == key[2];
    const bool is_shaped = o->slot == BRZ_DST || o->slot == BRZ_DIFF(BRZ_DST) ||
                           (o->slot >= BRZ_QUERY && o->slot <= BRZ_PAGE_TABLE);
    if (has_slots) find_used_slots(&s);
    if (has_slots || is_shaped) for_each_element(&o->actual, shape_element, &s);
    free(s.used);
}
