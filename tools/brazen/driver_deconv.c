#include "driver.h"

const driver deconv_driver = {.name = "deconv"};
