// The words of the command line and of the batch files that it includes, in order.
#pragma once

#include "core/base.h"

typedef struct token {
    char *text;
    char *origin; // "FILE:LINE: ", or "" on the command line
} token;

typedef struct token_list {
    token *at;
    size_t count, capacity;
    int includes; // how many batch files have been read
} token_list;

// Replaces each --batch=FILE by its words. On failure it has told the user why.
bool tokens_read(int argc, char **argv, token_list *tokens);
void tokens_free(token_list *tokens);

// Prints brz_last_error() as a complaint about the token, and returns false.
bool token_complain(const token *t);
