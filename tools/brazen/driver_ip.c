#include "driver.h"

const driver ip_driver = {.name = "ip"};
