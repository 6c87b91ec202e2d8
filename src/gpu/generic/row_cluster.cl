// CUDA, from sm_90 on: the blocks of a cluster each hold a piece of one row, and post its summary
// into every block's shared memory. No block leaves before all its post has come.
struct __align__(16) mailbox {
    summary pieces[8];
    brz_u64 arrivals; // an mbarrier, which counts bytes
};

BRZ_FN brz_u32 shared_address(const void *at) { return (brz_u32)__cvta_generic_to_shared(at); }

BRZ_FN void open_mailbox(const brz_args *args, mailbox *box) {
    if (brz_thread() == 0)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;"
                     "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                     "fence.mbarrier_init.release.cluster;" ::"r"(shared_address(&box->arrivals)),
                     "r"((int)args->pieces * 8)
                     : "memory");
    __syncwarp();
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

BRZ_FN summary exchange(const brz_args *args, mailbox *box, int piece, summary own) {
    const brz_u32 arrivals = shared_address(&box->arrivals);
    asm volatile("barrier.cluster.wait;" ::: "memory"); // every mailbox is open
    if (brz_thread() < args->pieces)
        asm volatile("{.reg .b32 to, counter;"
                     "mapa.shared::cluster.u32 to, %0, %2;"
                     "mapa.shared::cluster.u32 counter, %1, %2;"
                     "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f32"
                     " [to], {%3, %4}, [counter];}" ::"r"(shared_address(box->pieces + piece)),
                     "r"(arrivals), "r"(brz_thread()), "f"(own.a), "f"(own.b)
                     : "memory");
    asm volatile("{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], 0;"
                 "@!done bra again;}" ::"r"(arrivals)
                 : "memory");
    return merged(args, 0, box->pieces);
}
