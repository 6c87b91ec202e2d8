// Generates the functions through which attention's kernels reach its tensors.
#include <stdio.h>

#include "gpu/generic/attention_parts.h"
#include "jit/access.h"

#define HEADING "(const brz_args *args, brz_coord at"

static const brz_space SCALAR = {4, {1, 1, 1, 1}};

// float read_NAME(args, at), which gives 0 if the view is absent.
static void emit_reader(brz_recipe *recipe, const char *name, const brz_space *space,
                        const brz_view *view) {
    if (view->dtype) brz_emit_view(recipe, name, space, view);
    brz_text *code = &recipe->functions;
    brz_text_join(code, "BRZ_FN float read_", name, HEADING ") { return ", NULL);
    if (!view->dtype)
        brz_text_put(code, "0.0f");
    else if (view->on_host)
        brz_text_join(code, "args->", name, NULL);
    else
        brz_text_join(code, "brz_read(", BRZ_DIGITS(view->dtype), ", args->", name, ", brz_offset_",
                      name, "(args, at))", NULL);
    brz_text_put(code, "; }\n");
}

// Likewise for integers, which would not survive a trip through f32.
static void emit_integers(brz_recipe *recipe, const char *name, const brz_space *space,
                          const brz_view *view, const char *if_absent) {
    if (view->dtype) brz_emit_view(recipe, name, space, view);
    brz_text *code = &recipe->functions;
    brz_text_join(code, "BRZ_FN int read_", name, HEADING ") { return ", NULL);
    if (view->dtype)
        brz_text_join(code, "((BRZ_GLOBAL const int *)args->", name, ")[brz_offset_", name,
                      "(args, at)]; }\n", NULL);
    else
        brz_text_join(code, if_absent, "; }\n", NULL);
}

// Adds to `body` the line that applies an input's scales or zero points, if it has them.
static void emit_factors(brz_recipe *recipe, const char *owner, const char *kind,
                         const brz_space *space, const brz_view *view, int width,
                         const char *assignment, brz_text *body) {
    if (!view->dtype) return;
    char name[32];
    snprintf(name, sizeof name, "%s_%s", owner, kind);
    emit_reader(recipe, name, space, view);
    brz_text_join(body, "        BRZ_EACH(", BRZ_DIGITS(width), ", 1) x[i] ", assignment, " read_",
                  name, "(args, brz_moved(at, 0, i));\n", NULL);
}

// read_input(args, tensor, at, x) reads four columns of WIDE_INPUTS, and one of the others.
// TURNED_INPUTS are nearer to the next token than to the next column.
static void emit_vectors(brz_recipe *recipe, const brz_attention *p) {
    static const char *const names[] = {"query", "key", "value", [BRZ_ATT_DIFF_DST] = "diff_dst"};
    brz_text body = {0};
    int wide = 0, turned = 0;
    for (int t = 0; t < BRZ_COUNT(names); t++) {
        if (!names[t] || !brz_attention_has(p, t)) continue;
        const brz_view *view = &p->views[t];
        const brz_space space = brz_attention_space(p, t);
        const int width =
            space.dims[BRZ_AT_COLUMN] % 4 == 0 && brz_view_run_width(view, BRZ_AT_COLUMN, 4) == 4
                ? 4
                : 1;
        wide |= (width == 4) << t;
        turned |= (brz_view_axis_offset(view, BRZ_AT_TOKEN, 1) <
                   brz_view_axis_offset(view, BRZ_AT_COLUMN, 1))
                  << t;
        brz_emit_view(recipe, names[t], &space, view);
        brz_text_join(&body, "    if (tensor == ", BRZ_DIGITS(t), ") {\n        brz_read_vector(",
                      BRZ_DIGITS(view->dtype), ", args->", names[t], ", brz_offset_", names[t],
                      "(args, at), ", BRZ_DIGITS(width), ", x);\n", NULL);
        if (t <= BRZ_ATT_VALUE) {
            emit_factors(recipe, names[t], "zero_points", &space, &p->zero_points[t], width,
                         "-=", &body);
            emit_factors(recipe, names[t], "scales", &space, &p->scales[t], width, "*=", &body);
        }
        brz_text_put(&body, "    }\n");
    }
    brz_define(recipe, "WIDE_INPUTS", wide);
    brz_define(recipe, "TURNED_INPUTS", turned);
    brz_text_join(
        &recipe->functions,
        "BRZ_FN void read_input(const brz_args *args, int tensor, brz_coord at, float *x) {\n",
        brz_text_string(&body), "}\n", NULL);
    recipe->functions.failed |= body.failed;
    brz_text_free(&body);
}

static void pass_sizes(brz_recipe *recipe, const brz_attention *p) {
    const struct {
        const char *name;
        int value;
    } sizes[] = {{"key_heads", p->key_heads}, {"group", p->group},
                 {"queries", p->queries},     {"keys", p->keys},
                 {"size", p->size},           {"value_size", p->value_size},
                 {"pages", p->pages},         {"page_size", p->page_size},
                 {"before", p->before},       {"after", p->after},
                 {"from_end", p->from_end},   {"dropout_pitch", brz_attention_dropout_pitch(p)}};
    for (int i = 0; i < BRZ_COUNT(sizes); i++) brz_pass_size(recipe, sizes[i].name, sizes[i].value);
    brz_reach(recipe, (int64_t)p->batch * p->key_heads * brz_attention_rows(p));
    brz_pass_float(recipe, "scale", p->scale);
    brz_pass_float(recipe, "soft_cap", p->soft_cap);
    brz_pass_float(recipe, "inverse_cap", p->soft_cap != 0 ? 1 / p->soft_cap : 0);
}

void brz_attention_emit_inputs(brz_recipe *recipe, const brz_attention *p) {
    static const char *const dropout_names[] = {"dropout", "seed0", "seed1", "seed2", "seed3"};
    const bool has_dropout = brz_attention_has(p, BRZ_ATT_DROPOUT);
    pass_sizes(recipe, p);
    brz_define(recipe, "HAS_CAP", p->soft_cap != 0);
    brz_define(recipe, "HAS_MASK", brz_attention_has(p, BRZ_ATT_MASK));
    brz_define(recipe, "MASK_IS_BOOLEAN", brz_attention_mask_is_boolean(p));
    brz_define(recipe, "HAS_DROPOUT", has_dropout);
    brz_define(recipe, "HAS_LEGACY_SEED", !brz_attention_has(p, BRZ_ATT_SEED + 1));
    emit_vectors(recipe, p);

    const brz_space scores = brz_attention_space(p, BRZ_ATT_MASK),
                    rows = brz_attention_space(p, BRZ_ATT_LOG_SUM_EXP),
                    entries = {4, {p->batch, p->keys / p->page_size, 1, 1}};
    emit_reader(recipe, "mask", &scores, &p->views[BRZ_ATT_MASK]);
    emit_integers(recipe, "query_lengths", &entries, &p->views[BRZ_ATT_QUERY_LENGTHS],
                  "(int)args->queries");
    emit_integers(recipe, "key_lengths", &entries, &p->views[BRZ_ATT_KEY_LENGTHS],
                  "(int)args->keys");
    emit_integers(recipe, "page_table", &entries, &p->views[BRZ_ATT_PAGE_TABLE], "(int)at.i[0]");
    if (brz_attention_is_backward(p))
        emit_reader(recipe, "log_sum_exp", &rows, &p->views[BRZ_ATT_LOG_SUM_EXP]);
    for (int i = 0; i < BRZ_COUNT(dropout_names) && has_dropout; i++)
        emit_reader(recipe, dropout_names[i], &SCALAR, &p->views[BRZ_ATT_DROPOUT + i]);
}

void brz_attention_emit_log_sum_exp(brz_recipe *recipe, const brz_attention *p) {
    const bool is_wanted = brz_attention_has(p, BRZ_ATT_LOG_SUM_EXP);
    const brz_space rows = brz_attention_space(p, BRZ_ATT_LOG_SUM_EXP);
    if (is_wanted) brz_emit_view(recipe, "log_sum_exp", &rows, &p->views[BRZ_ATT_LOG_SUM_EXP]);
    brz_text_join(
        &recipe->functions, "BRZ_FN void write_log_sum_exp" HEADING ", float x) {\n",
        is_wanted
            ? "    brz_write(BRZ_F32, args->log_sum_exp, brz_offset_log_sum_exp(args, at), x);\n"
            : "",
        "}\n", NULL);
}
