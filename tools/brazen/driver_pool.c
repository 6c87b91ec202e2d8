#include "driver.h"

const driver pool_driver = {.name = "pool"};
