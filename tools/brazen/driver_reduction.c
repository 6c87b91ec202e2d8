#include "driver.h"

const driver reduction_driver = {.name = "reduction"};
