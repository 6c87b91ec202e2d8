#include "driver.h"

const driver sdpa_driver = {.name = "sdpa"};
