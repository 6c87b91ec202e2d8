#include "driver.h"

const driver gated_mlp_driver = {.name = "gated_mlp"};
