#include "driver.h"

const driver resampling_driver = {.name = "resampling"};
