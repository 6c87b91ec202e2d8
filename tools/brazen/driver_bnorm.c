#include "driver.h"

const driver bnorm_driver = {.name = "bnorm"};
