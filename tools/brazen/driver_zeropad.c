#include "driver.h"

const driver zeropad_driver = {.name = "zeropad"};
