#include "jit/access.h"

#include <string.h>

#define HEADING "(const brz_args *args, brz_coord at"

typedef struct field_name {
    char chars[64];
} field_name;

// "dst_stride" and 1 give "dst_stride1".
static field_name numbered(const char *name, const char *suffix, int number) {
    field_name field;
    stpcpy(stpcpy(stpcpy(field.chars, name), suffix), BRZ_DIGITS(number));
    return field;
}

void brz_emit_space(brz_recipe *recipe, const brz_space *space) {
    recipe->has_space = true;
    brz_define(recipe, "RANK", space->rank);
    brz_text_put(&recipe->constants, "#define BRZ_DIMS");
    for (int axis = 0; axis < space->rank; axis++) {
        const field_name dim = numbered("dim", "", axis);
        brz_pass_size(recipe, dim.chars, space->dims[axis]);
        brz_text_join(&recipe->constants, axis ? ", args->" : " args->", dim.chars, NULL);
    }
    brz_text_put(&recipe->constants, "\n");
    brz_reach(recipe, brz_space_count(space));
}

// Ends a term with its stride, which is an argument unless it is 1.
static void emit_stride(brz_recipe *recipe, field_name field, int64_t stride) {
    if (stride == 1) return;
    brz_pass_size(recipe, field.chars, stride);
    brz_text_join(&recipe->functions, " * args->", field.chars, NULL);
}

// Starts a term with the folded axis's index, less its digits from `first` on.
static void emit_quotient(brz_text *code, const char *name, const brz_folds *folds, int first) {
    brz_text_join(code, " + at.i[", BRZ_DIGITS(folds->axis), "]", NULL);
    for (int f = folds->count - 1; f >= first; f--)
        brz_text_join(code, " / args->", numbered(name, "_fold", f).chars, NULL);
}

static void emit_folded_axis(brz_recipe *recipe, const char *name, const brz_view *view) {
    const brz_folds *folds = &view->folds;
    for (int f = 0; f < folds->count; f++) {
        const field_name size = numbered(name, "_fold", f);
        brz_pass_size(recipe, size.chars, folds->inner[f].size);
        if (!folds->inner[f].stride) continue;
        emit_quotient(&recipe->functions, name, folds, f + 1);
        brz_text_join(&recipe->functions, " % args->", size.chars, NULL);
        emit_stride(recipe, numbered(name, "_fold_stride", f), folds->inner[f].stride);
    }
    if (!view->strides[folds->axis]) return;
    emit_quotient(&recipe->functions, name, folds, 0);
    emit_stride(recipe, numbered(name, "_stride", folds->axis), view->strides[folds->axis]);
}

// Emits the terms that one axis adds to an offset.
static void emit_axis(brz_recipe *recipe, const char *name, const brz_view *view, int axis) {
    brz_text *code = &recipe->functions;
    int64_t inside = 1, stride = 1;
    for (int b = view->block_count - 1; b >= 0; b--) {
        const brz_block block = view->blocks[b];
        if (block.dim == axis) {
            if (!view->grouped)
                brz_text_printf(code, " + at.i[%d] / %" PRId64 " %% %d * %" PRId64, axis, inside,
                                block.size, stride);
            inside *= block.size;
        }
        stride *= block.size;
    }
    if (!view->strides[axis]) return;
    brz_text_join(code, " + at.i[", BRZ_DIGITS(axis), "]", NULL);
    if (inside > 1) brz_text_join(code, " / ", BRZ_DIGITS(inside), NULL);
    emit_stride(recipe, numbered(name, "_stride", axis), view->strides[axis]);
}

void brz_emit_offset(brz_recipe *recipe, const char *name, const brz_space *space,
                     const brz_view *view) {
    brz_text_join(&recipe->functions, "BRZ_FN brz_index brz_offset_", name, HEADING ") { return 0",
                  NULL);
    for (int axis = 0; axis < space->rank; axis++) {
        if (brz_view_is_folded(view, axis))
            emit_folded_axis(recipe, name, view);
        else
            emit_axis(recipe, name, view, axis);
    }
    brz_text_put(&recipe->functions, "; }\n");
    int64_t block = 1;
    for (int b = 0; b < view->block_count && !view->grouped; b++) block *= view->blocks[b].size;
    brz_reach(recipe, brz_view_last_offset(view, space) + block);
}

void brz_emit_view(brz_recipe *recipe, const char *name, const brz_space *space,
                   const brz_view *view) {
    brz_pass_view(recipe, name, view);
    brz_emit_offset(recipe, name, space, view);
}

// How a run splits into accesses. `fast` is the widest that layout and alignment allow; `safe` also
// divides the row, so that no access straddles its end.
typedef struct pieces {
    int fast, safe;
} pieces;

static pieces split_run(const brz_space *space, const brz_view *view, int width) {
    const int col = space->rank - 1;
    const int fast = brz_view_run_width(view, col, width);
    const int least = brz_dtype_is_nibble(view->dtype) && space->dims[col] % 2 == 0 ? 2 : 1;
    return (pieces){fast, space->dims[col] % fast ? least : fast};
}

// A loop of brz_read_vector or brz_write_vector over a run, at the points that `where` gives.
static void emit_pieces(brz_text *code, const char *name, const brz_view *view, int width,
                        int piece, const char *access, const char *where) {
    brz_text_join(code, "BRZ_EACH(", BRZ_DIGITS(width), ", ", BRZ_DIGITS(piece),
                  ") {\n        const int width = ", BRZ_DIGITS(piece), ";\n        ", access, "(",
                  BRZ_DIGITS(view->dtype), ", args->", name, ", brz_offset_", name, "(args, ",
                  where, "), width, x + i);\n    }\n", NULL);
}

#define PIECE "brz_moved(at, 0, i)"

static void emit_access(brz_text *code, const char *name, const brz_space *space,
                        const brz_view *view, int width, bool stores) {
    const pieces split = split_run(space, view, width);
    brz_text_put(code, "    ");
    if (split.fast > split.safe) {
        brz_text_join(code, "if (brz_run_is_inside(args, at, ", BRZ_DIGITS(width), ")) { ", NULL);
        emit_pieces(code, name, view, width, split.fast,
                    stores ? "brz_write_vector" : "brz_read_vector", PIECE);
        brz_text_put(code, "    return; }\n    ");
    }
    if (stores)
        emit_pieces(code, name, view, width, split.safe,
                    "if (brz_run_is_inside(args, " PIECE ", width)) brz_write_vector", PIECE);
    else
        emit_pieces(code, name, view, width, split.safe, "brz_read_vector",
                    "brz_clamped(args, " PIECE ", width)");
}

// Whether each run lies within one group.
static bool shares_runs(const brz_space *space, const brz_view *view, int width) {
    for (int b = 0; b < view->block_count && view->grouped; b++)
        if (view->blocks[b].dim == space->rank - 1) return view->blocks[b].size % width == 0;
    return false;
}

void brz_emit_load(brz_recipe *recipe, const char *name, const brz_space *space,
                   const brz_view *view, int width) {
    brz_text *code = &recipe->functions;
    brz_text_join(code, "BRZ_FN void brz_load_", name, HEADING ", float *x) {\n", NULL);
    if (view->on_host)
        brz_text_join(code, "    BRZ_EACH(", BRZ_DIGITS(width), ", 1) x[i] = args->", name, ";\n",
                      NULL);
    else if (shares_runs(space, view, width))
        brz_text_join(code, "    const float shared = brz_read(", BRZ_DIGITS(view->dtype),
                      ", args->", name, ", brz_offset_", name,
                      "(args, brz_clamped(args, at, 1)));\n    BRZ_EACH(", BRZ_DIGITS(width),
                      ", 1) x[i] = shared;\n", NULL);
    else
        emit_access(code, name, space, view, width, false);
    brz_text_put(code, "}\n");
}

void brz_emit_store(brz_recipe *recipe, const char *name, const brz_space *space,
                    const brz_view *view, int width) {
    brz_text *code = &recipe->functions;
    brz_text_join(code, "BRZ_FN void brz_store_", name, HEADING ", const float *x) {\n", NULL);
    if (view->nibbles == BRZ_BOTH_NIBBLES)
        emit_access(code, name, space, view, width, true);
    else
        emit_pieces(code, name, view, width, 1,
                    view->nibbles == BRZ_LOW_NIBBLES
                        ? "if (brz_run_is_inside(args, " PIECE ", width)) brz_write_low"
                        : "if (brz_run_is_inside(args, " PIECE ", width)) brz_write_high",
                    PIECE);
    brz_text_put(code, "}\n");
}
