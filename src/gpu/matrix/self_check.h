// A unit that has never run on hardware earns each device's trust first. The first use of a tile,
// in given types and orientations, runs it and the generic kernel on a small problem. If they
// differ there is a warning, and from then on BRZ_UNSUPPORTED passes that unit's turn on the
// device.
#pragma once

#include "gpu/matrix/matrix.h"

brz_status brz_matrix_check_product(brz_device *device, const brz_contraction *problem,
                                    bool a_is_turned, bool b_is_turned, const brz_config *config);
brz_status brz_matrix_check_attention(brz_device *device, const brz_attention *problem,
                                      const brz_config *config);
