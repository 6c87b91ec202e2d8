#include "tokens.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "support.h"

// A few files that each include the next twice would otherwise never end.
enum { MAX_NESTING = 32, MAX_INCLUDES = 100000 };

static const char BATCH[] = "--batch=", SPACE[] = " \t\r\n\v\f", BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

// A batch file that is being read.
typedef struct source {
    const struct source *parent;
    const char *path;
    int depth;
    struct stat about;
} source;

bool token_complain(const token *t) {
    fprintf(stderr, "brazen: %s'%s': %s\n", t->origin, t->text, brz_last_error());
    return false;
}

static void token_free(token *t) {
    free(t->text);
    free(t->origin);
    *t = (token){0};
}

// A name is tried beside each including file, innermost first, and then as it is.
static FILE *open_batch(const char *name, const source *from, char **path) {
    if (strcmp(name, "-") == 0) {
        *path = formatted("stdin");
        return stdin;
    }
    for (; from && *name != '/'; from = from->parent) {
        const char *slash = strrchr(from->path, '/');
        *path = formatted("%.*s%s", slash ? (int)(slash + 1 - from->path) : 0, from->path, name);
        FILE *file = fopen(*path, "r");
        if (file) return file;
        free(*path);
    }
    *path = formatted("%s", name);
    return fopen(name, "r");
}

static bool take(token *t, const source *from, token_list *tokens);

// `pending` is a word that ended with a backslash, and so goes on with the next.
static bool read_line(char *line, int number, const source *from, token *pending,
                      token_list *tokens) {
    char *rest;
    for (char *word = strtok_r(line, SPACE, &rest); word && *word != '#';
         word = strtok_r(NULL, SPACE, &rest)) {
        char *last = word + strlen(word) - 1;
        const bool continues = *last == '\\';
        if (continues) *last = '\0';
        // A lone backslash joins its two neighbours.
        if (!*word && !pending->text && tokens->count) *pending = tokens->at[--tokens->count];
        if (!pending->origin) pending->origin = formatted("%s:%d: ", from->path, number);
        char *joined = formatted("%s%s", pending->text ? pending->text : "", word);
        free(pending->text);
        pending->text = joined;
        if (!continues && !take(pending, from, tokens)) return false;
    }
    return true;
}

static bool read_lines(FILE *file, const source *from, const token *request, token_list *tokens) {
    token pending = {0};
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    bool ok = true;
    for (int number = 1; ok && (length = getline(&line, &capacity, file)) >= 0; number++) {
        if (strlen(line) != (size_t)length) {
            brz_set_error("expected UTF-8 text, but line %d has a NUL byte, as in UTF-16", number);
            ok = token_complain(request);
            break;
        }
        const size_t mark = strlen(BYTE_ORDER_MARK);
        const bool is_marked = strncmp(line, BYTE_ORDER_MARK, mark) == 0;
        ok = read_line(is_marked ? line + mark : line, number, from, &pending, tokens);
    }
    if (ok && ferror(file)) {
        brz_set_error("cannot read %s: %s", from->path, strerror(errno));
        ok = token_complain(request);
    }
    if (ok && pending.text) {
        brz_set_error("expected more after the backslash");
        ok = token_complain(&pending);
    }
    token_free(&pending);
    free(line);
    return ok;
}

static brz_status check_nesting(const source *self, token_list *tokens) {
    for (const source *outer = self->parent; outer; outer = outer->parent)
        if (outer->about.st_dev == self->about.st_dev && outer->about.st_ino == self->about.st_ino)
            return brz_fail(BRZ_INVALID, "%s includes itself", outer->path);
    if (self->depth > MAX_NESTING)
        return brz_fail(BRZ_INVALID, "batch files nest over %d deep", MAX_NESTING);
    if (++tokens->includes > MAX_INCLUDES)
        return brz_fail(BRZ_INVALID, "batch files are included over %d times", MAX_INCLUDES);
    return BRZ_OK;
}

static bool include(const token *request, const source *from, token_list *tokens) {
    char *path;
    FILE *file = open_batch(request->text + strlen(BATCH), from, &path);
    source self = {.parent = from, .path = path, .depth = from ? from->depth + 1 : 1};
    const brz_status status =
        file && fstat(fileno(file), &self.about) == 0
            ? check_nesting(&self, tokens)
            : brz_fail(BRZ_INVALID, "cannot open %s: %s", path, strerror(errno));
    const bool ok = status ? token_complain(request) : read_lines(file, &self, request, tokens);
    if (file && file != stdin) fclose(file);
    free(path);
    return ok;
}

// Takes the token over, and leaves it zeroed.
static bool take(token *t, const source *from, token_list *tokens) {
    if (strncmp(t->text, BATCH, strlen(BATCH)) == 0) {
        const bool ok = include(t, from, tokens);
        token_free(t);
        return ok;
    }
    if (tokens->count == tokens->capacity) {
        tokens->capacity = 2 * tokens->capacity + 64;
        tokens->at = must_have(reallocarray(tokens->at, tokens->capacity, sizeof *tokens->at));
    }
    tokens->at[tokens->count++] = *t;
    *t = (token){0};
    return true;
}

bool tokens_read(int argc, char **argv, token_list *tokens) {
    for (int i = 0; i < argc; i++) {
        token argument = {formatted("%s", argv[i]), formatted("%s", "")};
        if (!take(&argument, NULL, tokens)) return false;
    }
    return true;
}

void tokens_free(token_list *tokens) {
    for (size_t i = 0; i < tokens->count; i++) token_free(&tokens->at[i]);
    free(tokens->at);
    *tokens = (token_list){0};
}
