#include "expectation.h"

#include <stdlib.h>

#include "support.h"

// Costs are in multiply-adds.
static const double STEP_COST = 200, WHOLE_BUDGET = 0x1p28, SAMPLE_BUDGET = 0x1p25;
static const double PARALLEL_COST = 0x1p22;
enum { LEAST_SAMPLE = 4096, EDGE_BUDGET = 1 << 19 };

static double element_cost(const problem *p) {
    return (double)p->depth + STEP_COST * (p->step_count + 1);
}

double checking_cost(const problem *p) {
    double cost = (double)element_count(&p->operands[0].actual) * element_cost(p);
    for (int i = 1; i < p->operand_count; i++)
        cost += (double)element_count(&p->operands[i].actual) * STEP_COST / 10;
    return cost;
}

// Appends the edges along one dim: the elements that are first or last in every other. Of an edge
// longer than `reach` it takes the two ends.
static int64_t add_edges(const brz_tensor *dst, int along, int64_t reach, int64_t *sample) {
    int64_t strides[BRZ_MAX_RANK], stride = 1, count = 0;
    uint32_t flat = 1u << along; // the dims with only one side
    for (int dim = (int)dst->rank - 1; dim >= 0; dim--) {
        strides[dim] = stride;
        stride *= dst->dims[dim];
        if (dst->dims[dim] == 1) flat |= 1u << dim;
    }
    const int64_t length = dst->dims[along], taken = brz_lesser(length, reach);
    for (uint32_t sides = 0; sides < 1u << dst->rank; sides++) {
        if (sides & flat) continue;
        int64_t corner = 0;
        for (uint32_t dim = 0; dim < dst->rank; dim++)
            if (sides >> dim & 1) corner += (dst->dims[dim] - 1) * strides[dim];
        for (int64_t i = 0; i < taken; i++)
            sample[count++] = corner + (i < taken / 2 ? i : length - taken + i) * strides[along];
    }
    return count;
}

static int compare_positions(const void *a, const void *b) {
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static void choose_sample(expectation *e, double cost_of_each, uint64_t seed) {
    const brz_tensor *dst = e->dst;
    int64_t long_dims = 0;
    for (uint32_t dim = 0; dim < dst->rank; dim++) long_dims += dst->dims[dim] > 1;
    const int64_t edges = brz_greater((long_dims << long_dims) / 2, 1);
    const int64_t scattered = brz_greater((int64_t)(SAMPLE_BUDGET / cost_of_each), LEAST_SAMPLE);
    const uint64_t total = (uint64_t)e->count;
    if (e->count <= 2 * scattered) return;

    e->sample = allocate_zeroed((size_t)(EDGE_BUDGET + scattered), sizeof *e->sample);
    int64_t count = 0;
    for (int dim = 0; dim < (int)dst->rank; dim++)
        if (dst->dims[dim] > 1)
            count += add_edges(dst, dim, EDGE_BUDGET / edges, e->sample + count);
    for (int64_t i = 0; i < scattered; i++)
        e->sample[count++] = (int64_t)(random_bits(seed, (uint64_t)i) % total);
    qsort(e->sample, (size_t)count, sizeof *e->sample, compare_positions);
    e->count = 1;
    for (int64_t i = 1; i < count; i++)
        if (e->sample[i] != e->sample[e->count - 1]) e->sample[e->count++] = e->sample[i];
}

void expectation_index(const expectation *e, int64_t i, int64_t *index) {
    int64_t position = e->sample ? e->sample[i] : i;
    for (int dim = (int)e->dst->rank - 1; dim >= 0; dim--) {
        index[dim] = position % e->dst->dims[dim];
        position /= e->dst->dims[dim];
    }
}

brz_status expectation_compute(expectation *e, const problem *p, const void *const inputs[],
                               ref_sums sums, uint64_t seed) {
    *e = (expectation){.dst = &p->operands[0].actual};
    for (int i = 0; i < p->operand_count; i++) {
        const operand *o = &p->operands[i];
        e->arguments[i] = (ref_argument){
            .slot = o->slot, .tensor = &o->actual, .data = inputs[is_in_place(p, o) ? 0 : i]};
        e->output_count += o->role == ROLE_OUTPUT;
    }
    e->count = element_count(e->dst);
    const double cost = (double)e->count * element_cost(p);
    if (cost > WHOLE_BUDGET) choose_sample(e, element_cost(p), seed);

    bool has_results = e->count > 0;
    for (int i = 0; i < p->operand_count; i++)
        has_results |= p->operands[i].role == ROLE_SIDE_OUTPUT;
    if (!has_results) return BRZ_OK;
    e->reference = ref_create(p->desc, e->arguments, p->operand_count, sums);
    e->ranges = reallocarray(NULL, (size_t)(e->count * e->output_count) + 1, sizeof *e->ranges);
    if (!e->reference || !e->ranges) return brz_out_of_memory();
#pragma omp parallel for schedule(dynamic, 256) if (cost > PARALLEL_COST)
    for (int64_t i = 0; i < e->count; i++) {
        int64_t index[BRZ_MAX_RANK];
        expectation_index(e, i, index);
        ref_evaluate(e->reference, index, &e->ranges[i * e->output_count]);
    }
    return BRZ_OK;
}

bool side_output_holds(const expectation *e, const operand *o, const void *result, size_t bytes) {
    expectation side = {.dst = &o->actual,
                        .side = o->slot,
                        .reference = e->reference,
                        .output_count = 1,
                        .count = element_count(&o->actual)};
    side.ranges = allocate_zeroed((size_t)side.count + 1, sizeof *side.ranges);
    for (int64_t i = 0; i < side.count; i++) {
        int64_t index[BRZ_MAX_RANK];
        expectation_index(&side, i, index);
        side.ranges[i] = ref_evaluate_side(e->reference, o->slot, index);
    }
    const bool holds = expectation_holds(&side, 0, o, result, bytes);
    free(side.ranges);
    return holds;
}

void expectation_free(expectation *e) {
    ref_destroy(e->reference);
    free(e->sample);
    free(e->ranges);
}
