#include "driver.h"

const driver concat_driver = {.name = "concat"};
