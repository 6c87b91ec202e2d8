// Collects a kernel's constants and arguments, and renders its source.
#include "jit/recipe.h"

#include <string.h>

extern const brz_source brz_source_cuda_cuh, brz_source_opencl_cl, brz_source_hip_cuh,
    brz_source_convert_cl, brz_source_access_cl, brz_source_space_cl, brz_source_real_cl,
    brz_source_formulas_h;

void brz_define(brz_recipe *recipe, const char *name, int64_t value) {
    brz_text_join(&recipe->constants, "#define ", name, " ", BRZ_DIGITS(value), "\n", NULL);
}

void brz_reach(brz_recipe *recipe, int64_t extent) {
    enum { LARGEST_OVERHANG = 1 << 20 };
    if (extent > INT32_MAX - LARGEST_OVERHANG) recipe->wide = true;
}

static void pass(brz_recipe *recipe, const char *name, brz_param param) {
    const char kind[] = {(char)('0' + param.kind), '\0'};
    brz_text_join(&recipe->names, kind, name, "\n", NULL);
    brz_text_append(&recipe->params, &param, sizeof param);
}

void brz_pass_size(brz_recipe *recipe, const char *name, int64_t value) {
    brz_reach(recipe, value);
    pass(recipe, name, (brz_param){.kind = BRZ_PARAM_SIZE, .size = value});
}

void brz_pass_float(brz_recipe *recipe, const char *name, float value) {
    pass(recipe, name, (brz_param){.kind = BRZ_PARAM_FLOAT, .scalar = value});
}

void brz_pass_view(brz_recipe *recipe, const char *name, const brz_view *view) {
    pass(recipe, name,
         (brz_param){.kind = view->on_host ? BRZ_PARAM_HOST_SCALAR : BRZ_PARAM_POINTER,
                     .dtype = view->dtype,
                     .place = view->place});
}

void brz_pass_tile_map(brz_recipe *recipe, const char *name, brz_place place,
                       const brz_tile_map *map) {
    recipe->maps[recipe->map_count++] = *map;
    pass(recipe, name, (brz_param){.kind = BRZ_PARAM_TILE_MAP, .place = place});
}

#define KIND(kind) (1u << BRZ_PARAM_##kind)
#define FLOATS (KIND(FLOAT) | KIND(HOST_SCALAR))

// Writes `before`, the name and `after` for each param of these kinds.
static void list(const brz_recipe *recipe, unsigned kinds, const char *before, const char *after,
                 brz_text *source) {
    for (const char *line = brz_text_string(&recipe->names), *end; (end = strchr(line, '\n'));
         line = end + 1)
        if (kinds >> (line[0] & 15) & 1) // the digit's value
            brz_text_printf(source, "%s%.*s%s", before, (int)(end - line - 1), line + 1, after);
}

static void render_arguments(const brz_recipe *recipe, brz_text *source) {
    brz_text_printf(source, "\ntypedef %s brz_index;\n", recipe->wide ? "brz_i64" : "int");
    for (int with_pointers = 0; with_pointers < 2; with_pointers++) {
        brz_text_put(source, "typedef struct {\n");
        list(recipe, KIND(SIZE), "    brz_index ", ";\n", source);
        list(recipe, FLOATS, "    float ", ";\n", source);
        if (with_pointers) list(recipe, KIND(POINTER), "    BRZ_GLOBAL char *", ";\n", source);
        brz_text_put(source, with_pointers ? "} brz_args;\n" : "} brz_values;\n");
    }
    brz_text_put(source, "#define BRZ_PARAMETERS const brz_values brz_passed");
    list(recipe, KIND(POINTER), ", BRZ_POINTER_PARAMETER(brz_passed_", ")", source);
    list(recipe, KIND(TILE_MAP), ", BRZ_TILE_MAP_PARAMETER(", ")", source);
    brz_text_put(source, "\n#define BRZ_ARGUMENTS {");
    list(recipe, KIND(SIZE), "brz_passed.", ", ", source);
    list(recipe, FLOATS, "brz_passed.", ", ", source);
    list(recipe, KIND(POINTER), "BRZ_POINTER(brz_passed_", "), ", source);
    brz_text_put(source, "}\n");
}

// The directive makes compilers' messages name the file that a line came from.
static void render_file(const brz_source *file, brz_text *source) {
    brz_text_join(source, "\n#line 1 \"", file->name, "\"\n", file->text, NULL);
}

void brz_recipe_render(const brz_recipe *recipe, brz_dialect dialect, brz_text *source) {
    brz_text_put(source, brz_text_string(&recipe->constants));
    render_file(dialect == BRZ_DIALECT_CUDA  ? &brz_source_cuda_cuh
                : dialect == BRZ_DIALECT_HIP ? &brz_source_hip_cuh
                                             : &brz_source_opencl_cl,
                source);
    render_arguments(recipe, source);
    render_file(&brz_source_convert_cl, source);
    render_file(&brz_source_access_cl, source);
    if (recipe->has_space) render_file(&brz_source_space_cl, source);
    render_file(&brz_source_real_cl, source);
    render_file(&brz_source_formulas_h, source);
    render_file(&(brz_source){"generated", brz_text_string(&recipe->functions)}, source);
    for (int f = 0; f < BRZ_COUNT(recipe->files) && recipe->files[f]; f++)
        render_file(recipe->files[f], source);
}
