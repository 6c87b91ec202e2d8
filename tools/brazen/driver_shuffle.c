#include "driver.h"

const driver shuffle_driver = {.name = "shuffle"};
