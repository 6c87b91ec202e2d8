#include "driver.h"

const driver sum_driver = {.name = "sum"};
