// Attention. Each output element is a weighted sum along a *line* of the score matrix: a query's
// row, or for a key's gradients its column. A thread keeps the last line that it worked out.
// docs/attention.md derives the bounds.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/reference/rows.h"

static const double U = REF_ROUNDOFF;
static const double FLUSHED = 0x1p-125; // a power under 2^-126 may be zero

typedef enum input { QUERY, KEY, VALUE, DST, DIFF_DST, INPUTS } input;

typedef struct pair {
    int64_t sequence, head, query, key;
    int64_t queries, keys; // the sequence's lengths
} pair;

typedef struct measured {
    double value, error;
} measured;

// A visible pair's weight, and the vector that it multiplies.
typedef struct term {
    measured weight;
    const float *vector;
} term;

typedef struct line {
    brz_slot output;
    int64_t at[3], count;
    measured log_sum;
    double divisor_error; // relative, and common to all the weights
    double unit;          // what a weight of 1 was, before the division
    term *terms;
} line;

typedef struct state {
    const brz_attention_desc *desc;
    const ref_argument *mask, *log_sum_exp, *query_lengths, *key_lengths, *table, *dropout;
    int64_t heads, key_heads, queries, keys, page_size, pages, size, value_size;
    double scale;
    float *inputs[INPUTS]; // row-major; key and value by sequence, whatever the pages
    line lines[];          // one for each thread
} state;

static int64_t length_of(const ref_argument *lengths, int64_t sequence, int64_t most) {
    return lengths ? (int64_t)fmin(fmax(ref_element(lengths, &sequence), 0), (double)most) : most;
}

// -1 if there is none.
static int64_t page_of(const state *s, int64_t sequence, int64_t key) {
    if (!s->table) return sequence;
    const double page = ref_element(s->table, (int64_t[]){sequence, key / s->page_size});
    return page >= 0 && page < (double)s->pages ? (int64_t)page : -1;
}

static bool is_in_reach(const state *s, pair p) {
    const int64_t own =
        s->desc->causal == BRZ_CAUSAL_TOP_LEFT ? p.query : p.query + p.keys - p.queries;
    if (p.query >= p.queries || p.key >= p.keys || page_of(s, p.sequence, p.key) < 0) return false;
    if (s->desc->causal && p.key > own) return false;
    return !s->desc->window || llabs(p.key - own) < s->desc->window;
}

static const float *vector_of(const state *s, input which, pair p) {
    const int64_t size = which == QUERY || which == KEY ? s->size : s->value_size;
    if (which != KEY && which != VALUE)
        return s->inputs[which] + ((p.sequence * s->heads + p.head) * s->queries + p.query) * size;
    const int64_t key_head = p.head / (s->heads / s->key_heads);
    return s->inputs[which] + ((p.sequence * s->key_heads + key_head) * s->keys + p.key) * size;
}

static measured dot(const float *a, const float *b, int64_t size) {
    double sum = 0, magnitude = 0;
#pragma omp simd reduction(+ : sum, magnitude)
    for (int64_t i = 0; i < size; i++) {
        const double product = (double)a[i] * b[i];
        sum += product;
        magnitude += fabs(product);
    }
    return (measured){sum, magnitude * (ref_sum_roundoff(size) + 4 * U)};
}

// -infinity if the key is hidden. `slope` is the score's derivative by the product.
static measured score_of(const state *s, pair p, measured *slope) {
    if (!is_in_reach(s, p)) return (measured){-INFINITY, 0};
    double added = 0;
    if (s->mask) added = ref_element(s->mask, (int64_t[]){p.sequence, p.head, p.query, p.key});
    if (s->mask && ref_is_integer(s->mask->tensor->dtype)) added = added != 0 ? 0 : -INFINITY;
    if (added == -INFINITY) return (measured){-INFINITY, 0};

    const measured product = dot(vector_of(s, QUERY, p), vector_of(s, KEY, p), s->size);
    measured score = {product.value * s->scale, product.error * fabs(s->scale)};
    *slope = (measured){s->scale, 0};
    const double cap = s->desc->soft_cap;
    if (cap != 0) {
        const double t = tanh(score.value / cap);
        score = (measured){cap * t, score.error + 20 * U * fabs(cap * t)};
        *slope =
            (measured){s->scale * (1 - t * t), fabs(s->scale) * (2 * score.error / cap + 2 * U)};
    }
    return (measured){score.value + added, score.error + 2 * U * fabs(score.value + added)};
}

// What dropout multiplies a weight by.
static double dropout_factor(const ref_problem *problem, pair p) {
    const state *s = problem->state;
    const double probability = s->dropout ? *(const float *)s->dropout->data : 0;
    if (!(probability > 0)) return 1;
    const int64_t row = (p.sequence * s->heads + p.head) * s->queries + p.query;
    const uint32_t draw =
        ref_dropout_draw(problem, (uint64_t)(row * ((s->keys + 3) / 4 * 4) + p.key));
    return draw > probability * UINT32_MAX ? 1 / (1 - probability) : 0;
}

// e^(score - pivot). Subtracting, and changing base, round its argument three times; it may be the
// product of several powers, each good to 8 roundoffs.
static measured power_of(measured score, double pivot) {
    const double below = score.value - pivot, power = exp(below);
    if (power == 0) return (measured){0, FLUSHED};
    return (measured){power, power * expm1(score.error + (3 * fabs(below) + 26) * U) + FLUSHED};
}

static void find_softmax(const ref_problem *problem, pair p, line *l) {
    const state *s = problem->state;
    double max = -INFINITY;
    measured slope, sum = {0, 0};
    for (p.key = 0; p.key < s->keys; p.key++) {
        l->terms[p.key].weight = score_of(s, p, &slope);
        max = fmax(max, l->terms[p.key].weight.value);
    }
    for (p.key = 0; p.key < s->keys; p.key++) {
        if (l->terms[p.key].weight.value == -INFINITY) continue;
        const measured power = power_of(l->terms[p.key].weight, max);
        const double factor = dropout_factor(problem, p);
        sum = (measured){sum.value + power.value, sum.error + power.error};
        l->terms[l->count++] =
            (term){{power.value * factor, power.error * factor}, vector_of(s, VALUE, p)};
    }
    l->log_sum = (measured){max + log(sum.value), 0};
    if (!l->count) return;
    l->unit = 1 / sum.value;
    l->divisor_error = sum.error / sum.value + ref_sum_roundoff(l->count) + 8 * U;
    l->log_sum.error = l->divisor_error + (2 * fabs(l->log_sum.value) + 8 * log(sum.value)) * U;
    for (term *t = l->terms; t < l->terms + l->count; t++)
        t->weight = (measured){t->weight.value * l->unit, t->weight.error * l->unit};
}

static measured times(measured a, measured b) {
    const double error = fabs(a.value) * b.error + (fabs(b.value) + b.error) * a.error;
    return (measured){a.value * b.value, error + 2 * U * fabs(a.value * b.value) + FLUSHED};
}

static void add_gradient_term(const ref_problem *problem, pair p, line *l) {
    const state *s = problem->state;
    measured slope = {0, 0};
    const measured score = score_of(s, p, &slope);
    if (score.value == -INFINITY) return;
    const double log_sum = ref_element(s->log_sum_exp, (int64_t[]){p.sequence, p.head, p.query});
    const measured weight = power_of(score, log_sum);
    const double factor = dropout_factor(problem, p);
    const measured kept = {factor, 4 * U * factor};
    const float *diff_dst = vector_of(s, DIFF_DST, p);
    if (l->output == BRZ_DIFF(BRZ_VALUE)) {
        l->terms[l->count++] = (term){times(weight, kept), diff_dst};
        return;
    }
    const measured own = times(dot(diff_dst, vector_of(s, VALUE, p), s->value_size), kept);
    const measured mean = dot(diff_dst, vector_of(s, DST, p), s->value_size);
    const measured apart = {own.value - mean.value, own.error + mean.error};
    l->terms[l->count++] = (term){times(times(weight, slope), apart),
                                  vector_of(s, l->output == BRZ_DIFF(BRZ_KEY) ? QUERY : KEY, p)};
}

static const line *line_at(const ref_problem *problem, brz_slot output, const int64_t *index) {
    state *s = problem->state;
    line *l = &s->lines[omp_get_thread_num()];
    if (l->output == output && memcmp(l->at, index, sizeof l->at) == 0) return l;
    *l = (line){output, {index[0], index[1], index[2]}, .unit = 1, .terms = l->terms};
    pair p = {index[0],
              index[1],
              index[2],
              index[2],
              length_of(s->query_lengths, index[0], s->queries),
              length_of(s->key_lengths, index[0], s->keys)};
    if (output == BRZ_DST) {
        find_softmax(problem, p, l);
    } else if (output == BRZ_DIFF(BRZ_QUERY)) {
        for (p.key = 0; p.key < s->keys; p.key++) add_gradient_term(problem, p, l);
    } else {
        const int64_t group = s->heads / s->key_heads;
        for (p.head = index[1] * group; p.head < (index[1] + 1) * group; p.head++)
            for (p.query = 0; p.query < s->queries; p.query++) add_gradient_term(problem, p, l);
    }
    return l;
}

// Matrix units take the weights in the query's type. Those roundings are independent, so they add
// up as a root of squares does.
static double narrowing_error(const state *s, const line *l, int64_t column) {
    const brz_dtype dtype = s->desc->query->dtype;
    if (dtype != BRZ_F16 && dtype != BRZ_BF16) return 0;
    const double roundoff = ref_ulp(dtype, 1) / 2, least = ref_ulp(dtype, 0) / 2 * l->unit;
    double sum = 0, squares = 0;
    for (const term *t = l->terms; t < l->terms + l->count; t++) {
        const double error = (fabs(t->weight.value) * roundoff + least) * fabsf(t->vector[column]);
        sum += error;
        squares += error * error;
    }
    return fmin(sum, 4 * sqrt(squares));
}

static ref_range output_value(const ref_problem *problem, brz_slot output, const int64_t *index) {
    if (output == BRZ_LOG_SUM_EXP) {
        const measured log_sum = line_at(problem, BRZ_DST, index)->log_sum;
        return ref_within(log_sum.value, log_sum.error);
    }
    const line *l = line_at(problem, output, index);
    const double roundoff = ref_sum_roundoff(l->count) + 8 * U;
    double sum = 0, error = 0;
    for (const term *t = l->terms; t < l->terms + l->count; t++) {
        const double x = t->vector[index[3]];
        sum += t->weight.value * x;
        error += (t->weight.error + fabs(t->weight.value) * roundoff) * fabs(x);
    }
    error += fabs(sum) * l->divisor_error + narrowing_error(problem->state, l, index[3]);
    return ref_within(sum, error);
}

static ref_range main_value(const ref_problem *problem, const int64_t *index) {
    return output_value(problem, problem->dst->slot, index);
}

// Inputs enter the arithmetic as f32, after their scales and zero points.
static void gather(const state *s, const ref_argument *from, const int64_t dims[4], float *to) {
    const bool has_keys = from->slot == BRZ_KEY || from->slot == BRZ_VALUE;
    const int64_t vectors = dims[0] * dims[1] * dims[2];
#pragma omp parallel for if (vectors * dims[3] > REF_PARALLEL_VALUES)
    for (int64_t v = 0; v < vectors; v++) {
        int64_t at[] = {v / dims[2] / dims[1], v / dims[2] % dims[1], v % dims[2], 0};
        if (has_keys) at[0] = page_of(s, at[0], at[2]), at[2] %= s->page_size;
        for (; at[3] < dims[3]; at[3]++)
            to[v * dims[3] + at[3]] = at[0] < 0 ? NAN : (float)ref_input(from, at).exact;
    }
}

bool ref_prepare_attention(ref_problem *problem) {
    static const brz_slot slots[] = {BRZ_QUERY, BRZ_KEY, BRZ_VALUE, BRZ_DST, BRZ_DIFF(BRZ_DST)};
    const brz_attention_desc *desc = problem->desc;
    const int64_t *q = desc->query->dims, *v = desc->value->dims;
    const int64_t keys = desc->page_table ? desc->page_table->dims[1] * v[2] : v[2];
    const int64_t dims[INPUTS][4] = {{q[0], q[1], q[2], q[3]},
                                     {q[0], v[1], keys, q[3]},
                                     {q[0], v[1], keys, v[3]},
                                     {q[0], q[1], q[2], v[3]},
                                     {q[0], q[1], q[2], v[3]}};
    const int inputs = desc->diff_dst ? INPUTS : DST, threads = omp_get_max_threads();
    const int64_t longest = keys + (desc->diff_dst ? q[1] * q[2] : 0);
    int64_t starts[INPUTS + 1] = {0};
    for (int i = 0; i < inputs; i++)
        starts[i + 1] = starts[i] + dims[i][0] * dims[i][1] * dims[i][2] * dims[i][3];

    state *s = problem->state =
        malloc(sizeof *s + (size_t)threads * (sizeof(line) + (size_t)longest * sizeof(term)) +
               (size_t)starts[inputs] * sizeof(float));
    if (!s) return false;
    *s = (state){.desc = desc,
                 .mask = ref_argument_in(problem, BRZ_ATTENTION_MASK),
                 .log_sum_exp = ref_argument_in(problem, BRZ_LOG_SUM_EXP),
                 .query_lengths = ref_argument_in(problem, BRZ_QUERY_LENGTHS),
                 .key_lengths = ref_argument_in(problem, BRZ_KEY_LENGTHS),
                 .table = ref_argument_in(problem, BRZ_PAGE_TABLE),
                 .dropout = ref_argument_in(problem, BRZ_ATTENTION_DROPOUT),
                 .heads = q[1],
                 .key_heads = v[1],
                 .queries = q[2],
                 .keys = keys,
                 .page_size = v[2],
                 .pages = v[0],
                 .size = q[3],
                 .value_size = v[3],
                 .scale = desc->scale ? *desc->scale : 1 / sqrt((double)q[3])};
    term *terms = (term *)(s->lines + threads);
    for (int t = 0; t < threads; t++, terms += longest) s->lines[t] = (line){.terms = terms};
    for (int i = 0; i < inputs; i++) {
        s->inputs[i] = (float *)terms + starts[i];
        gather(s, ref_argument_in(problem, slots[i]), dims[i], s->inputs[i]);
    }
    problem->value = main_value;
    problem->side_value = output_value;
    problem->post_ops = desc->post_ops;
    return true;
}
