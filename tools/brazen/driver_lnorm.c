#include "driver.h"

const driver lnorm_driver = {.name = "lnorm"};
