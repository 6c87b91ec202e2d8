// Generates a chain's code: brz_prepare and brz_epilogue.
#include <string.h>

#include "jit/access.h"
#include "jit/formula.h"
#include "jit/injector.h"

extern const brz_source brz_source_dropout_cl;

typedef struct emitter {
    brz_recipe *recipe;
    const brz_chain *chain;
    const brz_injection *injection;
    int column_slots[BRZ_MAX_VIEWS]; // each view's place among the staged columns, or -1
} emitter;

typedef struct name {
    char chars[32];
} name;

static name numbered(const char *stem, int number) {
    name result;
    stpcpy(stpcpy(result.chars, stem), BRZ_DIGITS(number));
    return result;
}

static name view_name(int view) { return view ? numbered("operand", view) : (name){"dst"}; }

static void emit_accessor(const emitter *e, int index, bool stores) {
    if (index < 0 || index == e->injection->staged_tile) return;
    const name called = view_name(index);
    const brz_space *space = &e->chain->space;
    const brz_view *view = &e->chain->views[index];
    const int width = e->column_slots[index] >= 0 ? 1 : e->injection->site.width;
    brz_emit_view(e->recipe, called.chars, space, view);
    (stores ? brz_emit_store : brz_emit_load)(e->recipe, called.chars, space, view, width);
}

static void emit_prepare(const emitter *e) {
    brz_text *code = &e->recipe->functions;
    brz_text_put(code, "BRZ_FN void brz_prepare(const brz_args *args, brz_coord at, float *x) {\n");
    for (int v = 1; v < e->chain->view_count; v++)
        if (e->column_slots[v] >= 0)
            brz_text_join(code, "    brz_load_", view_name(v).chars, "(args, at, x + ",
                          BRZ_DIGITS(e->column_slots[v]), ");\n", NULL);
    brz_text_put(code, "}\n");
}

// Brings an operand's values into the scratch array `into`.
static void emit_fetch(const emitter *e, int view, const char *into) {
    brz_text *code = &e->recipe->functions;
    if (view == e->injection->staged_tile)
        brz_text_join(code, "    BRZ_EACH_VALUE ", into, "[i] = tile[i];\n", NULL);
    else if (e->column_slots[view] >= 0)
        brz_text_join(code, "    BRZ_EACH_RUN brz_load_staged(columns + ",
                      BRZ_DIGITS((int64_t)e->column_slots[view] * e->injection->site.tile_n),
                      " + BRZ_RUN_COL, BRZ_RUN_WIDTH, ", into, " + i);\n", NULL);
    else
        brz_text_join(code, "    BRZ_EACH_RUN brz_load_", view_name(view).chars, "(args, BRZ_RUN, ",
                      into, " + i);\n", NULL);
}

static void emit_store(const emitter *e, int view) {
    brz_text_join(&e->recipe->functions, "    BRZ_EACH_RUN brz_store_", view_name(view).chars,
                  "(args, BRZ_RUN, x + i);\n", NULL);
}

static void emit_parameter(const emitter *e, const char *stem, int step, float value, bool used) {
    const name field = numbered(stem, step);
    if (used) brz_pass_float(e->recipe, field.chars, value);
    brz_text_join(&e->recipe->functions, used ? ", args->" : ", ", used ? field.chars : "0", NULL);
}

// The condition's array is still free.
static void emit_dequantise(const emitter *e, int view, const char *assignment) {
    if (!view) return;
    emit_fetch(e, view, "condition");
    brz_text_join(&e->recipe->functions, "    BRZ_EACH_VALUE y[i] ", assignment, " condition[i];\n",
                  NULL);
}

static void emit_scalar_accessor(const emitter *e, int index) {
    const name called = view_name(index);
    brz_emit_view(e->recipe, called.chars, &e->chain->space, &e->chain->views[index]);
    brz_emit_load(e->recipe, called.chars, &e->chain->space, &e->chain->views[index], 1);
}

// Emits brz_dropout(args, at, x, kept), for a batch.
static void emit_dropout(const emitter *e, const brz_step *step) {
    const brz_dropout_views *views = &step->dropout;
    const brz_view *positions = &e->chain->views[views->positions];
    const int width = e->injection->site.width;
    const int sharing =
        brz_view_run_width(positions, e->chain->space.rank - 1, (int)brz_lesser(width, 4));
    emit_scalar_accessor(e, step->operand);
    for (int i = 0; i < BRZ_COUNT(views->words); i++)
        if (views->words[i]) emit_scalar_accessor(e, views->words[i]);
    if (views->mask) emit_accessor(e, views->mask, true);
    brz_emit_offset(e->recipe, "position", &e->chain->space, positions);
    brz_pass_size(e->recipe, "first_position", positions->place.offset);

    brz_text *code = &e->recipe->functions;
    brz_text_put(code, brz_source_dropout_cl.text);
    brz_text_printf(
        code,
        "BRZ_FN void brz_dropout(const brz_args *args, brz_coord at, float *x, float *kept) {\n"
        "    float probability, words[4] = {0.0f};\n"
        "    brz_load_%s(args, at, &probability);\n",
        view_name(step->operand).chars);
    for (int i = 0; i < BRZ_COUNT(views->words); i++)
        if (views->words[i])
            brz_text_printf(code, "    brz_load_%s(args, at, words + %d);\n",
                            view_name(views->words[i]).chars, i);
    brz_text_printf(code,
                    "    const brz_lottery lottery = brz_lottery_of(probability, words);\n"
                    "    BRZ_EACH(BATCH, %d) {\n"
                    "        const brz_coord from = brz_moved(BRZ_RUN, 0, i %% BRZ_RUN_WIDTH);\n"
                    "        const brz_index position = args->first_position + "
                    "brz_offset_position(args, from);\n"
                    "        brz_drop(lottery, %d, position, %d, x + i, kept + i);\n"
                    "    }\n",
                    sharing, !views->words[1], sharing);
    if (views->mask)
        brz_text_printf(code, "    BRZ_EACH_RUN brz_store_%s(args, BRZ_RUN, kept + i);\n",
                        view_name(views->mask).chars);
    brz_text_put(code, "}\n");
}

static void emit_step(const emitter *e, int index) {
    const brz_step *step = &e->chain->steps[index];
    if (step->algorithm == BRZ_STORE) {
        emit_store(e, step->operand);
        return;
    }
    if (step->algorithm == BRZ_DROPOUT) {
        brz_text_put(&e->recipe->functions, "    brz_dropout(args, at, x, y);\n");
        return;
    }
    if (step->operand >= 0) emit_fetch(e, step->operand, "y");
    emit_dequantise(e, step->zero_points, "-=");
    emit_dequantise(e, step->scales, "*=");
    if (step->condition >= 0) emit_fetch(e, step->condition, "condition");

    brz_text *code = &e->recipe->functions;
    brz_text_join(code, "    BRZ_EACH_VALUE x[i] = brz_op_", brz_formula_of(e->chain, index).name,
                  "(x[i]", step->operand >= 0 ? ", y[i]" : "",
                  step->condition >= 0 ? ", condition[i]" : "", NULL);
    if (brz_is_eltwise(step->algorithm) || brz_is_derivative(step->algorithm) ||
        step->algorithm == BRZ_SUM) {
        const int parameters = brz_algorithm_parameters(step->algorithm);
        const bool no_zero_point = step->algorithm == BRZ_SUM && step->beta == 0;
        emit_parameter(e, "alpha", index, step->alpha, parameters > 0);
        emit_parameter(e, "beta", index, step->beta, parameters > 1 && !no_zero_point);
    }
    brz_text_put(code, ");\n");
}

static void define_constants(brz_recipe *recipe, const brz_injection *injection) {
    brz_define(recipe, "BATCH", injection->batch);
    brz_define(recipe, "STAGED_COLUMNS", injection->staged_columns);
    brz_define(recipe, "STAGED_TILE", injection->staged_tile >= 0);
    brz_define(recipe, "BRZ_RUN_WIDTH", injection->site.width);
    brz_define(recipe, "BRZ_RUN_ROWS", injection->site.rows);
    brz_define(recipe, "BRZ_RUN_ROW_STEP", injection->site.row_step);
    brz_define(recipe, "BRZ_RUN_COL_STEP", injection->site.col_step);
}

static void explain(brz_plan *plan, const brz_chain *chain, const brz_injection *injection) {
    const brz_needs needs = brz_injector_needs(&plan->device->hw, chain, &injection->site);
    brz_plan_note(
        plan, "injector: needs %d registers; prefers %d, and %d shared bytes; granted %d and %d",
        needs.minimum.registers, needs.preferred.registers, needs.preferred.shared,
        injection->granted.registers, injection->granted.shared);
    brz_plan_note(plan, "injector: %d steps in batches of %d; stages %d columns and %d tiles",
                  chain->step_count, injection->batch, injection->staged_columns,
                  injection->staged_tile >= 0);
}

void brz_injector_emit(brz_plan *plan, brz_recipe *recipe, const brz_chain *chain,
                       const brz_injection *injection) {
    emitter e = {recipe, chain, injection, {0}};
    for (int v = 0, slot = 0; v < chain->view_count; v++) {
        const bool staged = slot < injection->staged_columns && brz_is_column_operand(chain, v);
        e.column_slots[v] = staged ? slot++ : -1;
    }
    if (plan->trace && chain->step_count) explain(plan, chain, injection);
    define_constants(recipe, injection);

    if (injection->site.stores_dst) emit_accessor(&e, 0, true);
    for (const brz_step *step = chain->steps; step < chain->steps + chain->step_count; step++) {
        if (step->algorithm == BRZ_DROPOUT) {
            emit_dropout(&e, step);
            continue;
        }
        emit_accessor(&e, step->operand, step->algorithm == BRZ_STORE);
        emit_accessor(&e, step->condition, false);
        if (step->scales) emit_accessor(&e, step->scales, false);
        if (step->zero_points) emit_accessor(&e, step->zero_points, false);
    }
    const bool can_stage = injection->site.tile_n || injection->site.tile_bytes;
    if (can_stage) emit_prepare(&e);
    brz_text_join(&recipe->functions,
                  "BRZ_FN void brz_epilogue(const brz_args *args, brz_coord at, float *x",
                  can_stage ? ", BRZ_SHARED const float *columns, const float *tile" : "",
                  ") {\n    float y[BATCH], condition[BATCH];\n", NULL);
    for (int s = 0; s < chain->step_count; s++) emit_step(&e, s);
    if (injection->site.stores_dst) emit_store(&e, 0);
    brz_text_put(&recipe->functions, "}\n");
}
