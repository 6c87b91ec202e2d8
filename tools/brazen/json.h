#pragma once

#include <stddef.h>

// Prints text from a user or a driver as a JSON string. A byte that is not UTF-8 becomes U+FFFD.
void json_print_string(const char *text, size_t length);
