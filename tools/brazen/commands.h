// Each command takes the arguments that follow its name, and returns the exit status.
#pragma once

enum { EXIT_USAGE = 2 };

int command_devices(int argc, char **argv);
int command_check(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_explain(int argc, char **argv);
