#include "driver.h"

const driver lrn_driver = {.name = "lrn"};
