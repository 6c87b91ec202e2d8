// Hopper's barriers, clusters and copy engine (TMA). Shared memory goes by its 32-bit address.
struct __align__(64) tile_map {
    brz_u64 opaque[16];
};
#define BRZ_TILE_MAP_PARAMETER(name) const __grid_constant__ tile_map name

extern __shared__ __align__(1024) char shared[];
BRZ_FN brz_u32 shared_at(int offset) { return (brz_u32)__cvta_generic_to_shared(shared) + offset; }

// Through a shuffle, so that the compiler knows it to be the same in every lane.
BRZ_FN int warp_index() { return __shfl_sync(~0u, brz_thread() / 32, 0); }
BRZ_FN int lane_index() { return brz_thread() % 32; }

// True in one lane of a converged warp, always the same one.
BRZ_FN bool is_elected() {
    int elected;
    asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.s32 %0, 1, 0, p;}"
                 : "=r"(elected));
    return elected;
}

// Divides a number under 2^31 by the size that the host passed as the divisor `name`.
#define QUOTIENT(number, name)                                                                     \
    (int)(__umulhi(2 * (number), (brz_u32)args->name##_factor) >> args->name##_shift)

// ---- Between kernels ----------------------------------------------------------------------------

BRZ_FN void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }
BRZ_FN void await_previous_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }

// ---- Between threads ----------------------------------------------------------------------------

BRZ_FN void named_sync(int name, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(name), "r"(threads) : "memory");
}
BRZ_FN void named_arrive(int name, int threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(name), "r"(threads) : "memory");
}

BRZ_FN int cluster_rank() {
    int rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
}
// The same place in the shared memory of another block of the cluster.
BRZ_FN brz_u32 in_block(brz_u32 address, int rank) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}
BRZ_FN void cluster_sync() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
// Publishes no writes but those of barrier_publish, and is much cheaper for it.
BRZ_FN void cluster_arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
BRZ_FN void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
BRZ_FN void cluster_meet() {
    cluster_arrive();
    cluster_wait();
}

BRZ_FN void barrier_init(brz_u32 barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}
BRZ_FN void barrier_publish() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

BRZ_FN void barrier_wait(brz_u32 barrier, int parity) {
    asm volatile("{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                 "@!done bra again;}" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}
// Arrives, and holds the phase open until copies of this many bytes have landed.
BRZ_FN void barrier_expect(brz_u32 barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}
// Takes one of this block's addresses, or one from in_block.
BRZ_FN void barrier_arrive(brz_u32 barrier) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// ---- The copy engine ----------------------------------------------------------------------------

// A box of a tensor, by its first element; x is the contiguous axis.
struct box {
    const tile_map *map;
    int x, y, z;
};
#define BOX_OPERANDS(b) "l"(b.map), "r"(b.x), "r"(b.y), "r"(b.z)
#define BOX "[%0, {%1, %2, %3}]"
#define LOAD_BOX "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"

BRZ_FN void map_prefetch(const tile_map *map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(map));
}

BRZ_FN void box_prefetch(box from) {
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global " BOX ";" ::BOX_OPERANDS(from));
}
// Data that is read once should not push out of L2 what will be read again. Other loads take no
// policy at all: even evict_normal slows those that many blocks make at once, by up to a half.
BRZ_FN void box_load(brz_u32 to, box from, brz_u32 barrier, bool read_once) {
    if (read_once)
        asm volatile(
            "{.reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy;" LOAD_BOX
            ".L2::cache_hint [%4], " BOX ", [%5], policy;}" ::BOX_OPERANDS(from),
            "r"(to), "r"(barrier)
            : "memory");
    else
        asm volatile(LOAD_BOX " [%4], " BOX ", [%5];" ::BOX_OPERANDS(from), "r"(to), "r"(barrier)
                     : "memory");
}
// Into both blocks of a pair, signalling the barrier in each.
BRZ_FN void box_load_pair(brz_u32 to, box from, brz_u32 barrier) {
    asm volatile(LOAD_BOX ".multicast::cluster [%4], " BOX ", [%5], %6;" ::BOX_OPERANDS(from),
                 "r"(to), "r"(barrier), "h"((unsigned short)3)
                 : "memory");
}
// Contiguous bytes, which need no map. Both addresses and the count are multiples of 16.
BRZ_FN void bulk_load(brz_u32 to, const void *from, int bytes, brz_u32 barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier)
                 : "memory");
}
// Results that L2 cannot keep anyway go faster if they are the first to leave it.
// clang-format off
#define BULK_STORE(rank) "cp.async.bulk.tensor." rank ".global.shared::cta.bulk_group"
#define STORE_BOX(rank, to, passes_through, ...) \
    if (passes_through) \
        asm volatile("{.reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy;" \
                     BULK_STORE(rank) ".L2::cache_hint " to ", [%4], policy;}" \
                     ::__VA_ARGS__ : "memory"); \
    else \
        asm volatile(BULK_STORE(rank) " " to ", [%4];" ::__VA_ARGS__ : "memory"); \
    asm volatile("cp.async.bulk.commit_group;" ::: "memory")
// clang-format on
BRZ_FN void box_store(box to, brz_u32 from, bool passes_through) {
    STORE_BOX("3d", BOX, passes_through, BOX_OPERANDS(to), "r"(from));
}
// Through a map that cuts each row into parts, so that a box ends with its part.
BRZ_FN void box_store_in_part(box to, int part, brz_u32 from, bool passes_through) {
    STORE_BOX("4d", "[%0, {%1, %5, %2, %3}]", passes_through, BOX_OPERANDS(to), "r"(from),
              "r"(part));
}
// Until at most `pending` of this thread's stores are still reading shared memory.
template <int pending> BRZ_FN void await_stores() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory");
}
// Orders this thread's accesses to shared memory before the copy engine's.
BRZ_FN void fence_for_copies() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// ---- Four 8 x 8 matrices of 16-bit elements; each lane gives the address of one row -------------

BRZ_FN void load_matrices(brz_u32 row, brz_u32 *words) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(row)
                 : "memory");
}
BRZ_FN void store_matrices(brz_u32 row, const brz_u32 *words) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}
