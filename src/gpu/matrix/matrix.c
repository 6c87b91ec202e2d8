#include "gpu/matrix/matrix.h"

#include <string.h>

#include "gpu/vendors.h"

extern const brz_source brz_source_matrix_panels_cl, brz_source_matrix_copies_cl;

const brz_matrix_unit *brz_matrix_accept(const brz_hw *hw, const brz_tuning *tuning,
                                         brz_choices *choices) {
    const brz_matrix_unit *unit = brz_hw_matrix_unit(hw);
    if (!unit)
        brz_decline(choices, "the device has no matrix unit that these kernels know");
    else if (unit->is_superseded && strcmp(tuning->impl, brz_matrix_contraction.name) != 0)
        brz_decline(choices, "on this chip it runs only with the tuning impl=matrix");
    else
        return unit;
    return NULL;
}

const brz_source **brz_matrix_describe(const brz_hw *hw, brz_recipe *recipe, brz_dtype a,
                                       brz_dtype b, int shared_bytes) {
    const brz_matrix_unit *unit = brz_hw_matrix_unit(hw);
    recipe->tuned = true;
    if (hw->dialect == BRZ_DIALECT_CUDA) recipe->launch.shared_bytes = shared_bytes;
    brz_define(recipe, "SHARED_BYTES", shared_bytes);
    brz_define(recipe, "FORM", unit->form);
    brz_define(recipe, "LANES", unit->lanes);
    brz_define(recipe, "BLOCK_M", unit->block_m);
    brz_define(recipe, "LAYOUT", unit->layout);
    brz_define(recipe, "A_TYPE", a);
    brz_define(recipe, "B_TYPE", b);
    brz_define(recipe, "INPUT_BYTES", brz_dtype_bytes(a));
    const brz_source **file = recipe->files;
    *file++ = &brz_source_matrix_panels_cl;
    *file++ = unit->source;
    *file++ = &brz_source_matrix_copies_cl;
    return file;
}

bool brz_matrix_has_lines(const brz_view *view, int axis) {
    return !view->block_count && !view->on_host && view->strides[axis] == 1 &&
           brz_view_row_alignment(view, axis) == BRZ_CHUNK_BYTES;
}
