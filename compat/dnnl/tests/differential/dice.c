// Random numbers, shapes and layouts.
#include "problem.h"

uint64_t mix(uint64_t x) {
    x = (x + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 31) * 0xd6e8feb86659fd93;
    return x ^ x >> 32;
}

int between(int low, int high) { return low + (int)(mix(p.dice++) % (uint64_t)(high - low + 1)); }
bool chance(int percent) { return between(0, 99) < percent; }

bool errs(const char *mistake) {
    if (p.flaw <= 0 || --p.flaw) return false;
    p.flaw = -1;
    p.mistake = mistake;
    return true;
}

dnnl_prop_kind_t some_forward(void) {
    if (errs("a backward kind")) return dnnl_backward_weights;
    return chance(70) ? dnnl_forward_training : dnnl_forward_inference;
}

dnnl_alg_kind_t algorithm(int wanted) {
    return errs("another kind's algorithm") ? dnnl_vanilla_lstm : wanted;
}

// A mistake is made in f32, which oneDNN has everywhere, so that nothing else decides the status.
type some_float(void) { return p.flaw ? dnnl_f32 : PICK(dnnl_f32, dnnl_f32, dnnl_f32, dnnl_bf16); }
type some_type(void) { return p.flaw || chance(70) ? some_float() : (type)PICK(dnnl_s8, dnnl_u8); }

shape some_shape(int least_ndims, int most_ndims) {
    shape s = {.ndims = between(least_ndims, most_ndims)};
    for (int d = 0; d < s.ndims; d++) s.dims[d] = between(1, s.ndims > 3 ? 4 : 7);
    if (s.ndims > 1 && chance(40)) s.dims[1] = PICK(8, 16, 19);
    if (s.ndims > 1 && !p.flaw && chance(2)) {
        s.dims[0] = 0;
        p.layouts_differ = true;
        p.ignores_values = true; // oneDNN writes nothing, and Brazen zero sums
    }
    return s;
}

shape broadcast_from(shape whole) {
    const int percent = PICK(0, 50, 100);
    for (int d = 0; d < whole.ndims; d++)
        if (chance(percent)) whole.dims[d] = 1;
    return whole;
}

desc keep(dnnl_memory_desc_t made) {
    if (p.desc_count == MAX_DESCS) MUST(dnnl_out_of_memory);
    return p.descs[p.desc_count++] = made;
}

static desc tagged(shape s, type t, dnnl_format_tag_t tag) {
    dnnl_memory_desc_t made;
    MUST(dnnl_memory_desc_create_with_tag(&made, s.ndims, s.dims, t, tag));
    p.is_coarse |= t == dnnl_bf16 || t == dnnl_f16;
    for (int d = 0; d < s.ndims; d++) p.has_unit_dims |= s.dims[d] == 1;
    return keep(made);
}

desc open_layout(shape s, type t) { return tagged(s, t, dnnl_format_tag_any); }

enum { ROW_MAJOR, CHANNELS_LAST, TRANSPOSED, BLOCKS_OF_8, BLOCKS_OF_16, LAYOUTS };
static const dnnl_format_tag_t tags[][LAYOUTS] = {
    [1] = {dnnl_a, dnnl_a, dnnl_a, dnnl_a, dnnl_a},
    {dnnl_ab, dnnl_ab, dnnl_ba, dnnl_ab, dnnl_ab},
    {dnnl_abc, dnnl_acb, dnnl_bac, dnnl_aBc8b, dnnl_aBc16b},
    {dnnl_abcd, dnnl_acdb, dnnl_bacd, dnnl_aBcd8b, dnnl_aBcd16b},
    {dnnl_abcde, dnnl_acdeb, dnnl_bacde, dnnl_aBcde8b, dnnl_aBcde16b},
    {dnnl_abcdef, dnnl_abcdef, dnnl_acbdef, dnnl_abcdef, dnnl_abcdef},
};

desc dense(shape s, type t) { return tagged(s, t, tags[s.ndims][ROW_MAJOR]); }
desc plain_layout(shape s, type t) { return tagged(s, t, tags[s.ndims][between(0, 1)]); }
desc some_layout(shape s, type t) { return tagged(s, t, tags[s.ndims][between(0, LAYOUTS - 1)]); }

desc same_layout(desc model, shape s, type t) {
    if (chance(40)) return open_layout(s, t);
    const shape models = shape_of(model);
    for (int layout = 0; layout < LAYOUTS; layout++)
        if (dnnl_memory_desc_equal(model, tagged(models, type_of(model), tags[s.ndims][layout])))
            return tagged(s, t, tags[s.ndims][layout]);
    return open_layout(s, t);
}

desc flawed(desc good) {
    if (!errs("a tensor's dims")) return good;
    shape s = shape_of(good);
    if (chance(20)) {
        p.mistake = "a NULL descriptor";
        return NULL;
    }
    if (chance(25) && s.ndims > 1) {
        p.mistake = "a tensor's rank";
        s.ndims--;
    } else {
        s.dims[between(0, s.ndims - 1)] += 5;
    }
    return dense(s, type_of(good));
}

shape shape_of(desc d) {
    shape s = {0};
    const dnnl_dims_t *dims;
    MUST(dnnl_memory_desc_query(d, dnnl_query_ndims_s32, &s.ndims));
    MUST(dnnl_memory_desc_query(d, dnnl_query_dims, &dims));
    memcpy(s.dims, *dims, s.ndims * sizeof **dims);
    return s;
}

type type_of(desc d) {
    type t;
    MUST(dnnl_memory_desc_query(d, dnnl_query_data_type, &t));
    return t;
}

size_t elements_of(shape s) {
    size_t count = 1;
    for (int d = 0; d < s.ndims; d++) count *= s.dims[d];
    return count;
}
