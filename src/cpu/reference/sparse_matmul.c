// Sparse matmul, for valid indices. Entries are chained by the row or column of dst that they
// reach.
#include <stdlib.h>

#include "cpu/reference/problem.h"

typedef struct entry {
    int64_t next; // or -1
    int64_t k;
    double value;
} entry;

// The first entries are only the heads of the chains.
typedef struct chains {
    bool in_weights;
    entry entries[];
} chains;

static double item(const ref_argument *list, int64_t i) {
    return ref_load(list->tensor->dtype, list->data, ref_offset(list->tensor, &i));
}

static ref_range sparse_value(const ref_problem *problem, const int64_t *index) {
    const chains *s = problem->state;
    const ref_argument *dense = s->in_weights ? problem->src : problem->weights;
    int64_t at[2] = {index[0], index[1]}, count = 0;
    double sum = 0, magnitude = 0;
    for (int64_t e = s->entries[index[s->in_weights]].next; e >= 0;
         e = s->entries[e].next, count++) {
        at[s->in_weights] = s->entries[e].k;
        const double term = s->entries[e].value * ref_load(dense->tensor->dtype, dense->data,
                                                           ref_offset(dense->tensor, at));
        sum += term;
        magnitude += fabs(term);
    }
    const ref_range product =
        ref_sum_of_products(problem, sum, magnitude, count, problem->exact_sums ? 0 : 0x1p-24);
    if (!problem->bias) return product;
    return ref_pairwise(BRZ_ADD, ref_in_f32(product), ref_input(problem->bias, index));
}

bool ref_prepare_sparse_matmul(ref_problem *problem) {
    const brz_sparse_matmul_desc *desc = problem->desc;
    const bool in_weights = desc->sparsity == BRZ_CSR_WEIGHTS || desc->sparsity == BRZ_COO_WEIGHTS;
    const bool is_coo = desc->sparsity == BRZ_COO_SRC || desc->sparsity == BRZ_COO_WEIGHTS;
    const ref_argument *values = in_weights ? problem->weights : problem->src;
    const ref_argument *rows = ref_argument_in(problem, BRZ_SPARSE_ROWS);
    const ref_argument *columns = ref_argument_in(problem, BRZ_SPARSE_COLUMNS);
    const int64_t heads = problem->dst->tensor->dims[in_weights], count = values->tensor->dims[0];
    problem->value = sparse_value;
    problem->post_ops = desc->post_ops;
    chains *s = problem->state = malloc(sizeof *s + (size_t)(heads + count) * sizeof *s->entries);
    if (!s) return false;
    s->in_weights = in_weights;
    for (int64_t i = 0; i < heads; i++) s->entries[i].next = -1;
    for (int64_t e = 0, row = 0; e < count; e++) {
        if (is_coo) row = (int64_t)item(rows, e);
        while (!is_coo && (int64_t)item(rows, row + 1) <= e) row++;
        const int64_t column = (int64_t)item(columns, e);
        entry *head = &s->entries[in_weights ? column : row];
        s->entries[heads + e] = (entry){head->next, in_weights ? row : column, item(values, e)};
        head->next = heads + e;
    }
    return true;
}
