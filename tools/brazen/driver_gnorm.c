#include "driver.h"

const driver gnorm_driver = {.name = "gnorm"};
