#include "layout.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char LETTERS[] = "abcdefghijkl";
static const int64_t MAX_ELEMENTS = (int64_t)1 << 60;

// The letters of `tag` in the order of their dims: abcd for a plain tag, nchw for nhwc.
static bool find_alphabet(const char *tag, char *alphabet) {
    static const char *const families[] = {"ncdhw", "goidhw", "tnc", "ldnc", "ldigo"};
    const size_t length = strlen(tag);
    memcpy(alphabet, LETTERS, sizeof LETTERS);
    if (strchr(tag, 'x')) return strspn(tag, "abcdefghijklx") == length;
    if (length > BRZ_MAX_RANK) return false;
    alphabet[length] = '\0';
    if (strspn(tag, alphabet) == length) return true;
    for (int i = 0; i < BRZ_COUNT(families); i++) {
        if (strspn(tag, families[i]) != length) continue;
        for (const char *letter = families[i]; *letter; letter++)
            if (strchr(tag, *letter)) *alphabet++ = *letter;
        *alphabet = '\0';
        return true;
    }
    return false;
}

static bool read_tag(const char *text, layout_tag *tag) {
    char outer[sizeof tag->order] = "", alphabet[sizeof LETTERS];
    size_t length = 0;
    for (; isalpha((unsigned char)text[length]); length++) {
        const char letter = (char)tolower((unsigned char)text[length]);
        if (length + 1 == sizeof outer || strchr(outer, letter) || text[length] == 'X')
            return false;
        outer[length] = letter;
    }
    if (length == 0 || !find_alphabet(outer, alphabet)) return false;

    uint32_t capitals = 0, blocked = 0;
    for (size_t i = 0; i < length; i++) {
        const char *letter = strchr(alphabet, outer[i]);
        tag->order[i] = (char)(letter ? 'a' + (letter - alphabet) : 'x');
        if (isupper((unsigned char)text[i])) capitals |= 1u << (tag->order[i] - 'a');
    }
    for (const char *rest = text + length; *rest;) {
        char *end;
        const long size = strtol(rest, &end, 10);
        const char *letter = *end ? strchr(alphabet, *end) : NULL;
        if (size < 1 || size > INT32_MAX || !letter || tag->block_count == BRZ_MAX_BLOCKS)
            return false;
        tag->blocks[tag->block_count++] = (brz_block){(int32_t)(letter - alphabet), (int32_t)size};
        blocked |= 1u << (letter - alphabet);
        rest = end + 1;
    }
    return capitals == blocked;
}

brz_status parse_tag(const char *text, void *value) {
    layout_tag *tag = value;
    *tag = (layout_tag){.layout = BRZ_STRIDED};
    if (strcmp(text, "any") == 0 || strcmp(text, "undef") == 0)
        tag->layout = BRZ_ANY;
    else if (strcmp(text, "host_scalar") == 0)
        tag->layout = BRZ_HOST_SCALAR;
    else if (!read_tag(strcmp(text, "x") == 0 ? "a" : text, tag))
        return expected("a tag such as any, abx, ba, aBx16b or nhwc", text);
    return BRZ_OK;
}

brz_status parse_spec(const char *const parts[4], tensor_spec *spec) {
    if (*parts[0]) BRZ_TRY(parse_dtype(parts[0], &spec->dtype));
    if (*parts[1]) BRZ_TRY(parse_mask(parts[1], &spec->mask));
    if (*parts[2]) BRZ_TRY(parse_tag(parts[2], &spec->tag));
    return parse_strides(parts[3], &spec->strides);
}

// Spells out x, and drops the dims beyond the rank. Returns how many are left.
static int dim_order(const layout_tag *tag, int rank, int *order) {
    int first_of_x = 2, count = 0;
    for (const char *letter = tag->order; *letter; letter++)
        if (*letter != 'x' && *letter - 'a' >= first_of_x) first_of_x = *letter - 'a' + 1;
    for (const char *letter = tag->order; *letter; letter++) {
        if (*letter == 'x')
            for (int dim = first_of_x; dim < rank; dim++) order[count++] = dim;
        else if (*letter - 'a' < rank)
            order[count++] = *letter - 'a';
    }
    return count;
}

static brz_status pack(const layout_tag *tag, brz_tensor *tensor) {
    const int rank = (int)tensor->rank;
    int order[BRZ_MAX_RANK];
    if (dim_order(tag, rank, order) != rank)
        return brz_fail(BRZ_INVALID, "expected a tag for %d dims, not '%s'", rank, tag->order);
    int64_t stride = 1, tiles[BRZ_MAX_RANK];
    memcpy(tiles, tensor->dims, sizeof tiles);
    for (uint32_t i = 0; i < tensor->block_count; i++) {
        const brz_block block = tensor->blocks[i];
        tiles[block.dim] = brz_ceil_div(tiles[block.dim], block.size);
        stride *= block.size;
    }
    for (int i = rank - 1; i >= 0; i--) {
        tensor->strides[order[i]] = stride;
        stride *= brz_greater(tiles[order[i]], 1);
    }
    return BRZ_OK;
}

static bool is_countable(const brz_tensor *tensor) {
    double padded[BRZ_MAX_RANK], count = 1;
    for (int dim = 0; dim < BRZ_MAX_RANK; dim++) padded[dim] = 1;
    for (uint32_t i = 0; i < tensor->block_count; i++)
        padded[tensor->blocks[i].dim] *= tensor->blocks[i].size;
    for (uint32_t dim = 0; dim < tensor->rank; dim++)
        count *= (double)brz_greater(tensor->dims[dim] - 1, 0) + padded[dim];
    return count <= (double)MAX_ELEMENTS;
}

brz_status layout_tensor(const tensor_spec *spec, const dim_list *dims, brz_tensor *tensor) {
    *tensor = (brz_tensor){.size = sizeof *tensor,
                           .dtype = spec->dtype,
                           .layout = spec->mask.host_scalar ? BRZ_HOST_SCALAR : spec->tag.layout,
                           .rank = (uint32_t)dims->rank};
    memcpy(tensor->dims, dims->at, (size_t)dims->rank * sizeof *dims->at);
    if (tensor->layout == BRZ_HOST_SCALAR) return BRZ_OK;
    for (int i = 0; i < spec->tag.block_count; i++)
        if (spec->tag.blocks[i].dim < dims->rank)
            tensor->blocks[tensor->block_count++] = spec->tag.blocks[i];
    if (!is_countable(tensor)) return brz_fail(BRZ_INVALID, "expected at most 2^60 elements");

    if (spec->strides.rank == 0)
        return tensor->layout == BRZ_ANY ? BRZ_OK : pack(&spec->tag, tensor);
    if (spec->strides.rank != dims->rank)
        return brz_fail(BRZ_INVALID, "expected %d strides, not %d", dims->rank, spec->strides.rank);
    tensor->layout = BRZ_STRIDED;
    memcpy(tensor->strides, spec->strides.at, (size_t)dims->rank * sizeof *dims->at);
    return BRZ_OK;
}

brz_tensor with_dynamic_dims(const brz_tensor *tensor, uint32_t mask) {
    brz_tensor hidden = *tensor;
    for (uint32_t dim = 0; dim < tensor->rank; dim++) {
        if (!(mask >> dim & 1)) continue;
        hidden.dims[dim] = BRZ_DYNAMIC;
        for (uint32_t outer = 0; outer < tensor->rank; outer++)
            if (outer != dim && tensor->strides[outer] >= tensor->strides[dim])
                hidden.strides[outer] = BRZ_DYNAMIC;
    }
    return hidden;
}
