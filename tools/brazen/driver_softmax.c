#include "driver.h"

const driver softmax_driver = {.name = "softmax"};
