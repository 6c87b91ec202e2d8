#include "driver.h"

const driver rnn_driver = {.name = "rnn"};
