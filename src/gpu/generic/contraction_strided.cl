// The loader of a plain contraction, whose operands are both strided.
typedef struct {
    cursor a, b;
} loader;

BRZ_FN loader start_loader(const brz_args *args, const work *w) {
    loader l;
    l.a = start_a(args, w);
    l.b = start_b(args, w);
    return l;
}

BRZ_FN void load(const brz_args *args, loader *l, brz_index k_left, float *held_a, float *held_b) {
    fetch(operand_a(), &l->a, k_left, held_a);
    fetch(operand_b(), &l->b, k_left, held_b);
}
