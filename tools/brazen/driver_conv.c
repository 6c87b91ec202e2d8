#include "driver.h"

const driver conv_driver = {.name = "conv"};
