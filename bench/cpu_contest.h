// One row of the race between the CPU engine and oneDNN.
#pragma once

#include "cpu_peer.h"

// Exits with the library's message, unless the status is BRZ_OK.
void must(brz_status status);

// Times both sides for about so long, and prints a JSON object.
void contest(const race_row *row, double seconds);
