// Who sees whom in attention, and with what score. plan/attention.h defines the terms.
enum { QUERY, KEY, VALUE, DIFF_DST = 4 }; // as in brz_attention_tensor

// A query of one head, or a key. One that is absent has the position -1, and lies where the first
// does, so that reading it is safe.
typedef struct {
    int outer, head, index; // where it lies in its tensors
    int position;
} token;

typedef struct {
    int index, key_head;
    int queries, keys; // those that exist
    int shift;         // from a query to its own key
} sequence;

typedef struct {
    int first, end;
} range;

BRZ_FN int lesser(int a, int b) { return a < b ? a : b; }
BRZ_FN int greater(int a, int b) { return a > b ? a : b; }

BRZ_FN brz_coord point(int outer, int head, int index, int column) {
    const brz_coord at = {{outer, head, index, column}};
    return at;
}

BRZ_FN brz_coord point_of(token t, int column) { return point(t.outer, t.head, t.index, column); }

// `number` counts over the batch and the key heads.
BRZ_FN sequence open_sequence(const brz_args *args, brz_index number) {
    sequence s;
    s.index = (int)(number / args->key_heads);
    s.key_head = (int)(number % args->key_heads);
    const brz_coord at = point(s.index, 0, 0, 0);
    s.queries = greater(lesser(read_query_lengths(args, at), (int)args->queries), 0);
    s.keys = greater(lesser(read_key_lengths(args, at), (int)args->keys), 0);
    s.shift = args->from_end ? s.keys - s.queries : 0;
    return s;
}

BRZ_FN token token_if(bool exists, int outer, int head, int index, int position) {
    const token t = {exists ? outer : 0, exists ? head : 0, exists ? index : 0,
                     exists ? position : -1};
    return t;
}

BRZ_FN token query_token(const brz_args *args, sequence s, int row, int end) {
    const int group = (int)args->group, query = row / group;
    return token_if(row < end, s.index, s.key_head * group + row % group, query, query);
}

BRZ_FN token key_token(const brz_args *args, sequence s, int key, range keys) {
    const int page_size = (int)args->page_size;
    const bool is_wanted = key >= keys.first && key < keys.end;
    const int page = read_page_table(args, point(s.index, is_wanted ? key / page_size : 0, 0, 0));
    return token_if(is_wanted && page >= 0 && page < args->pages, page, s.key_head, key % page_size,
                    key);
}

// Counts over [batch, heads, queries].
BRZ_FN brz_index query_number(const brz_args *args, token query) {
    return (query.outer * args->key_heads * args->group + query.head) * args->queries + query.index;
}

BRZ_FN range keys_in_reach(const brz_args *args, sequence s, range rows) {
    const int group = (int)args->group;
    const range keys = {greater(rows.first / group + s.shift - (int)args->before, 0),
                        lesser((rows.end - 1) / group + s.shift + (int)args->after + 1, s.keys)};
    const range none = {0, 0};
    return rows.first < rows.end && keys.first < keys.end ? keys : none;
}

BRZ_FN range rows_in_reach(const brz_args *args, sequence s, range keys) {
    const int first = greater(keys.first - s.shift - (int)args->after, 0);
    const int end = lesser(keys.end - s.shift + (int)args->before, s.queries);
    const int group = keys.first < keys.end && first < end ? (int)args->group : 0;
    const range rows = {first * group, end * group};
    return rows;
}

// `slope` is the score's derivative by the product.
BRZ_FN float score_of(const brz_args *args, sequence s, token query, token key, float product,
                      float *slope) {
    const int apart = key.position - query.position - s.shift;
    bool is_seen = (query.position | key.position) >= 0 && -apart <= (int)args->before &&
                   apart <= (int)args->after;
    float score = product * args->scale;
    *slope = args->scale;
    if (HAS_CAP) {
        const float t = brz_op_tanh(score * args->inverse_cap, 0.0f, 0.0f);
        score = t * args->soft_cap;
        *slope *= (1.0f - t) * (1.0f + t);
    }
    if (HAS_MASK) {
        const float mask = read_mask(args, point_of(query, greater(key.position, 0)));
        is_seen = is_seen && mask != (MASK_IS_BOOLEAN ? 0.0f : HIDDEN);
        if (!MASK_IS_BOOLEAN) score += mask;
    }
    return is_seen ? score : HIDDEN;
}

// Four columns of a token's vector; zeros past its end, or if the token is absent. There is no
// branch, so that many reads can be in flight.
BRZ_FN void read_run(const brz_args *args, int tensor, token t, int column, float *x) {
    const int size = (int)(tensor == QUERY || tensor == KEY ? args->size : args->value_size);
    const int width = WIDE_INPUTS >> tensor & 1 ? 4 : 1;
    BRZ_EACH(4, width)
    read_input(args, tensor, point_of(t, lesser(column + i, size - width)), x + i);
    BRZ_EACH(4, 1) x[i] = t.position >= 0 && column + i / width * width < size ? x[i] : 0.0f;
}
