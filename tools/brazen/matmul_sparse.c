// --matmul --encoding=SRC:WEI:DST
#include <math.h>

#include "matmul.h"
#include "support.h"

brz_status parse_encoding(const char *text, void *value) {
    encoding_spec *spec = value;
    fields parts;
    int position = ENCODING_DENSE;
    BRZ_TRY(split(text, '+', 1, 2, "ENCODING[+SPARSITY]", &parts));
    if (*text) BRZ_TRY(parse_choice(parts.at[0], "undef, csr, coo, packed", &position));
    *spec = (encoding_spec){(encoding)position, 0.9f};
    if (parts.count > 1) BRZ_TRY(parse_float(parts.at[1], &spec->sparsity));
    if (spec->sparsity >= 0 && spec->sparsity <= 1) return BRZ_OK;
    return expected("a sparsity from 0 to 1", parts.at[1]);
}

// The matrix is cut into equal spans, row by row, and entry e lies somewhere in span e.
static int64_t place_of(int64_t e, int64_t entries, int64_t places) {
    const int64_t span = places / entries, longer = places % entries;
    const int64_t start = e * span + e * longer / entries;
    return start + (int64_t)(random_bits(0, (uint64_t)e) % (uint64_t)span);
}

static void write_indices(const problem *p, const operand *o, bool is_timing, void *data) {
    (void)is_timing;
    const brz_sparse_matmul_desc *desc = (const void *)p->desc;
    const bool in_weights = desc->sparsity >= BRZ_CSR_WEIGHTS;
    const bool is_coo = desc->sparsity == BRZ_COO_SRC || desc->sparsity == BRZ_COO_WEIGHTS;
    const int64_t height = in_weights ? desc->src->dims[1] : desc->dst->dims[0];
    const int64_t width = in_weights ? desc->dst->dims[1] : desc->weights->dims[0];
    const int64_t entries = desc->columns->dims[0];
    int32_t *indices = data;
    if (o->slot == BRZ_SPARSE_COLUMNS || (o->slot == BRZ_SPARSE_ROWS && is_coo)) {
        for (int64_t e = 0; e < entries; e++) {
            const int64_t place = place_of(e, entries, height * width);
            indices[e] = (int32_t)(o->slot == BRZ_SPARSE_ROWS ? place / width : place % width);
        }
    } else if (o->slot == BRZ_SPARSE_ROWS) {
        for (int64_t row = 0, e = 0; row <= height; row++) {
            while (e < entries && place_of(e, entries, height * width) < row * width) e++;
            indices[row] = (int32_t)e;
        }
    }
}

void describe_sparse_matmul(const matmul_settings *s, const dim_list shapes[3], problem *p) {
    const bool in_weights = s->encodings[1].form;
    const encoding_spec *sparse = &s->encodings[in_weights];
    const dim_list *matrix = &shapes[in_weights];
    const double places = (double)matrix->at[0] * (double)matrix->at[1];
    const double kept = fmin(places, fmax(1, rint(places * (1 - (double)sparse->sparsity))));
    if (sparse->form == ENCODING_PACKED)
        problem_judge(p, VERDICT_SKIPPED, "packed sparse weights are left out");
    if (s->encodings[!in_weights].form || s->encodings[2].form || matrix->rank != 2 ||
        s->dynamic_src.bits || s->dynamic_weights.bits)
        problem_judge(p, VERDICT_SKIPPED, "only one input may be sparse, a matrix of fixed size");
    if (kept > INT32_MAX || matrix->at[0] > INT32_MAX || matrix->at[1] > INT32_MAX)
        problem_judge(p, VERDICT_SKIPPED, "sparse indices are s32");
    if (p->verdict) return;

    const bool is_coo = sparse->form == ENCODING_COO;
    const dim_list list = {1, {(int64_t)kept}}, starts = {1, {matrix->at[0] + 1}};
    const tensor_spec indices = {.dtype = BRZ_S32, .tag = ROW_MAJOR};
    const tensor_spec values = {.dtype = in_weights ? s->weights.dtype : s->src.dtype,
                                .tag = ROW_MAJOR};
    p->depth = (int64_t)ceil((double)shapes[0].at[1] * kept / fmax(places, 1));
    p->shape_data = write_indices;

    brz_sparse_matmul_desc *desc =
        BRZ_SPARSE_MATMUL(.sparsity = (in_weights ? BRZ_CSR_WEIGHTS : BRZ_CSR_SRC) + is_coo);
    desc->dst = problem_add(p, BRZ_DST, ROLE_OUTPUT, "dst", &s->dst, &shapes[2], 0);
    desc->src = problem_add(p, BRZ_SRC, ROLE_FACTOR, "src", in_weights ? &s->src : &values,
                            in_weights ? &shapes[0] : &list, 0);
    desc->weights =
        problem_add(p, BRZ_WEIGHTS, ROLE_WEIGHTS, "weights", in_weights ? &values : &s->weights,
                    in_weights ? &list : &shapes[1], 0);
    desc->rows =
        problem_add_range(p, BRZ_SPARSE_ROWS, "rows", &indices, is_coo ? &list : &starts, 0, 0);
    desc->columns = problem_add_range(p, BRZ_SPARSE_COLUMNS, "columns", &indices, &list, 0, 0);
    if (s->bias.dtype) desc->bias = problem_add_masked(p, BRZ_BIAS, ROLE_OPERAND, "bias", &s->bias);
    desc->post_ops = problem_add_attributes(p, &s->attributes);
    problem_set_desc(p, desc);
}
