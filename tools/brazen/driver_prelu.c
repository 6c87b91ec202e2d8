#include "driver.h"

const driver prelu_driver = {.name = "prelu"};
